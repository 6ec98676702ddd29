# Fields that we know. The first entry that matches counts.
#   model, marks  An object that is a Kubernetes type: its fields are mostly the model's, and it has all fields of one mark.
#   named         Matches from the start of a word in the field's name, or "format:" and its format, in any case.
#   walks         The few fields inside a Kubernetes type that are tried.
#   values        Values that work on any cluster. With none, only an example can give one.
#   derives       A value made from the sample's is better than these.

- model: V1ResourceRequirements
  marks: [requests, limits]
  values:
    - {requests: {cpu: 110m, memory: 600Mi}, limits: {cpu: 600m, memory: 600Mi}}
    - {requests: {cpu: 120m, memory: 700Mi}, limits: {cpu: 700m, memory: 700Mi}}
- model: V1Affinity
  marks: [nodeAffinity, podAffinity, podAntiAffinity]
  values:
    - nodeAffinity: &on-linux
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux]}]}]
    - podAntiAffinity: &by-host
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 1
            podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {example.com/a: one}}}
- {model: V1NodeAffinity, marks: [requiredDuringSchedulingIgnoredDuringExecution], values: [*on-linux, *by-host]}
- model: V1Toleration
  marks: [effect]
  values: [{key: example.com/a, operator: Exists, effect: NoSchedule}, {key: example.com/b, operator: Exists}]
- model: V1TopologySpreadConstraint
  marks: [maxSkew]
  values: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}]
- model: V1Probe
  marks: [periodSeconds, initialDelaySeconds]
  walks: [failureThreshold]
  values: [{exec: {command: ["true"]}, failureThreshold: 4}]
- model: V1PodSecurityContext
  marks: [fsGroup]
  values: [{fsGroup: 2000}, {fsGroup: 2001}]
- model: V1SecurityContext
  marks: [runAsUser, capabilities]
  values: [{runAsGroup: 2000}, {runAsGroup: 2001}]
- model: V1EnvVar
  marks: [name valueFrom]
  values: &variables [{name: EXAMPLE_A, value: one}, {name: EXAMPLE_B, value: two}]
- {model: V1EnvVar, named: "env(s|vars)?$", marks: [name value], values: *variables}
- {model: V1EnvFromSource, marks: [configMapRef secretRef]}
- {model: V1Volume, marks: [name emptyDir], values: [{name: extra, emptyDir: {}}]}
- {model: V1VolumeMount, marks: [mountPath]}
- {model: V1Lifecycle, marks: [preStop], values: [{preStop: {exec: {command: ["true"]}}}]}
- {model: V1LabelSelector, marks: [matchLabels]}
- {model: V1LocalObjectReference, named: "pullsecrets?$", marks: [name], values: [{name: pull-a}, {name: pull-b}]}
- {model: V1SecretKeySelector, named: "(secret|configmap|ref)s?$", marks: [name], walks: [name, key]}
- {model: V1SecretVolumeSource, marks: [secretName items], walks: [secretName]}
- model: V1PersistentVolumeClaimSpec
  marks: [accessModes resources]
  walks: [resources.requests.storage, storageClassName]
  values: [&claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}]
- model: V1PersistentVolumeClaim
  named: claim|pvc|volume|storage
  marks: [metadata spec]
  walks: [spec, metadata]
  values: [{metadata: {name: extra}, spec: *claim}]
- model: V1Container
  marks: [name image]
  walks: [image, env, resources]
  values: [{name: extra, image: "registry.k8s.io/pause:3.10"}]
- {model: V1PodSpec, marks: [containers], walks: [containers, affinity, tolerations]}
- {model: V1PodTemplateSpec, marks: [metadata spec], walks: [spec, metadata]}
- {model: V1StatefulSetSpec, marks: [template serviceName], walks: [template, volumeClaimTemplates]}
- {model: V1DeploymentSpec, marks: [template strategy], walks: [template]}
- {model: V1JobSpec, marks: [template backoffLimit], walks: [template, backoffLimit]}
- {model: V1ServiceSpec, marks: [clusterIP sessionAffinity], walks: [type, sessionAffinity]}
- {model: V1ObjectMeta, marks: [labels, annotations], walks: [labels, annotations]}

- {named: nodeselector$, values: [{kubernetes.io/os: linux}]}
- {named: "selector(labels)?$|matchlabels$"}
- {named: (labels|annotations)$, values: [{example.com/a: one}, {example.com/b: two}]}

- {named: "format:date-time", values: ["2040-01-01T00:00:00Z", "2041-01-01T00:00:00Z"]}
- {named: "format:date$", values: ["2040-01-01", "2041-01-01"]}
- {named: "format:byte", values: [b25l, dHdv]}
- {named: "format:uuid", values: [3f2b8c1e-5d4a-4b6f-9a7c-1e2d3c4b5a69]}
- {named: "format:ipv6", values: ["2001:db8::1", "2001:db8::2"]}
- {named: "cidrs?$|ranges$", values: [192.0.2.0/24, 198.51.100.0/24]}
- {named: "format:ipv4|ip(s|address|addresses)?$", values: [192.0.2.1, 192.0.2.2]}
- {named: email, values: [a@example.com, b@example.com]}
- {named: "(ur[il]|endpoint)s?$", values: ["https://a.invalid", "https://b.invalid"]}
- {named: "(host|hostname|domain|dnsname)s?$", values: [a.invalid, b.invalid]}
- {named: "schedule$|cron", values: ["0 3 1 1 *", "0 4 1 1 *"]}
- {named: timezone$, values: [Etc/UTC, Europe/Paris]}
- {named: pullpolicy$, values: [IfNotPresent, Always]}
- {named: "priorityclass(name)?$", values: [system-cluster-critical]}
- {named: "serviceaccount(name)?$", values: [default]}
- {named: "accessmodes?$", values: [ReadWriteOnce]}
- {named: sessionaffinity$, values: [ClientIP]}
- {named: servicetype$, values: [NodePort, ClusterIP]}
- {named: when(deleted|scaled)$, values: [Delete, Retain]}
- {named: nodeport$, values: [0]}  # two copies cannot share a fixed one
- {named: image$, derives: true, values: ["registry.k8s.io/pause:3.10", "registry.k8s.io/pause:3.9"]}
- {named: "ports?$", derives: true, values: [8081, 8082, "8081", "8082"]}
- {named: "max(unavailable|surge)$|minavailable$", derives: true, values: [1, 2, 50%]}
- {named: cpu$, derives: true, values: [200m, 300m, 1]}
- {named: (memory|storage|capacity|size)$, derives: true, values: [2Gi, 3Gi]}
- {named: "(duration|timeout|interval|period|ttl|delay|before|after)$", derives: true, values: [2h, 3h, 60, 90]}
- {named: seconds$, derives: true, values: [60, 90]}
- {named: "(path|dir|directory)$", values: [/example, /other]}
- {named: (version|tag)$, derives: true}
# Words from a list that the schema does not give, text in some syntax, and names of things that must exist.
- {named: "(policy|type|mode|kind|group|strategy|protocol|level|format|algorithm|provider|method|action|role)s?$"}
- {named: "(config|conf|configuration|json|yaml|script|template|command|arg|plugin|key|cert|ca|bundle|file)s?$"}
- {named: "(namespace|class|classname|claim|claimname|nodename|schedulername)s?$"}
