apiVersion: reference.spurconform.io/v1
kind: Site
metadata: {name: shop}
spec: {text: Open now, isIndexed: true, themeConfigMap: theme, cache: {size: 8}}
