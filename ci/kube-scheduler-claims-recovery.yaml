# Stock kube-scheduler, with a claim that it cannot keep: it must fail SCH-6.
apiVersion: spurconform/v1
kind: Target
extends: kube-scheduler
profiles:
  scheduler:
    features: [recovers-without-relist]
