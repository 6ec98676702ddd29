FINALIZERS = "https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/"
