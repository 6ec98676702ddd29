"""What a cluster with no kubelets and no storage lacks, for the workloads that an operator makes."""
