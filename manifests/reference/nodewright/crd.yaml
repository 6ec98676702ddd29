# The fields of NodeWright that the reference acts on.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodewrights.nodewright.nvidia.com}
spec:
  group: nodewright.nvidia.com
  scope: Cluster
  names: {kind: NodeWright, plural: nodewrights}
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
              properties:
                nodeSelectors:
                  type: object
                  properties: &selector
                    matchLabels: {type: object, additionalProperties: {type: string}}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, items: {type: string}}
                podNonInterruptLabels:
                  description: >-
                    A node is not drained while it has a Pending or Running pod that this selects. The wait has
                    no limit, and drainConfig.timeout counts from its end. Meanwhile the condition Blocked has
                    the reason NonInterruptPodsRunning. An empty selector protects no pod.
                  type: object
                  properties: *selector
                interruptionBudget:
                  type: object
                  maxProperties: 1
                  properties:
                    count: {type: integer, minimum: 1}
                    percent: {type: integer, minimum: 1, maximum: 100}
                drainConfig:
                  type: object
                  properties:
                    timeout: {type: string, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
                additionalTolerations:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                packages:
                  type: object
                  additionalProperties:
                    type: object
                    required: [version, image]
                    properties:
                      version: {type: string}
                      image: {type: string}
                      dependsOn: {type: object, additionalProperties: {type: string}}
                      interrupt:
                        type: object
                        required: [type]
                        properties:
                          type: {type: string, enum: [reboot, service, restartAllServices, noop]}
                      uninstall:
                        type: object
                        properties:
                          enabled: {type: boolean}
                          apply: {type: boolean}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
                status: {type: string}
                completeNodes: {type: string}
                nodeStatus: {type: object, additionalProperties: {type: string}}
                nodePriority: {type: object, additionalProperties: {type: string}}
                holds: {type: integer, description: How often the barrier has begun to be reported.}
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
