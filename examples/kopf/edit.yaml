apiVersion: example.spurconform.io/v1
kind: Note
metadata: {name: hello}
spec: {text: final}
