apiVersion: example.spurconform.io/v1
kind: Greeting
metadata: {name: hello}
spec: {text: Good morning}
