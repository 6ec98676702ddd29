apiVersion: v1
kind: ConfigMap
metadata: {name: theme}
data: {colour: blue}
---
apiVersion: reference.spurconform.io/v1
kind: Site
metadata: {name: shop}
spec: {text: Open soon, replicas: 0}  # no pods, so that no cluster needs an image for them
