FINALIZERS = "https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/"
SAME_END = "things end as they do with no fault"
