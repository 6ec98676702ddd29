apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.reference.spurconform.io}
spec:
  group: reference.spurconform.io
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                text: {type: string}
                replicas: {type: integer, minimum: 0, default: 1}
                image: {type: string}
                isIndexed: {type: boolean, default: false}
                themeConfigMap: {type: string}
                labels: {type: object, additionalProperties: {type: string}}
                cache:
                  type: object
                  properties:
                    size: {type: integer, minimum: 0}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
