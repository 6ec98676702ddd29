# The fields of SpurJob that the reference acts on.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: spurjobs.spur.amd.com}
spec:
  group: spur.amd.com
  scope: Namespaced
  names: {kind: SpurJob, plural: spurjobs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [name, image]
              properties:
                name: {type: string}
                image: {type: string}
                command: {type: array, items: {type: string}}
                args: {type: array, items: {type: string}}
                env: {type: object, additionalProperties: {type: string}}
                numNodes: {type: integer, minimum: 1}
                tasksPerNode: {type: integer, minimum: 1}
                cpusPerTask: {type: integer, minimum: 1}
                memoryPerNode: {type: string}
                partition: {type: string}
                hostNetwork: {type: boolean}
                hostIpc: {type: boolean}
            status:
              type: object
              properties:
                state: {type: string}
                message: {type: string}
                spurJobId: {type: integer}
                assignedNodes: {type: array, items: {type: string}}
