apiVersion: reference.spurconform.io/v1
kind: Site
metadata: {name: shop}
spec: {text: Open now, replicas: 0}
