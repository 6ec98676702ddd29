apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData:
  key: Zq8vK2mX7pLw4RtB9cHjYd3Ns6GfA1ue
  config.json: '{"db": {"dsn": "Hb5nW9xQ2rTk", "level": "info"}}'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers:
        - name: operator
          image: example.invalid/operator
          env: [{name: API_KEY, value: Vc7jM4yE8sDp}]
