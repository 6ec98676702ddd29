apiVersion: v1
kind: ConfigMap
metadata: {name: theme}
data: {colour: blue}
---
apiVersion: reference.spurconform.io/v1
kind: Site
metadata: {name: shop}
spec: {text: Open soon, isIndexed: true, themeConfigMap: theme, cache: {size: 8}}
