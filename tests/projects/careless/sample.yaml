apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {value: Sc4rEt7xQ2mVb9}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {app.ini: "password = Cf8gMp3zKw5Rt1"}
---
apiVersion: careless.test/v1
kind: Note
metadata: {name: one}
spec: {adminPassword: Sp6cNd2yHj8Lq4}
