"""What a cluster serves before a target is installed."""

import contextlib
import functools

from pytest_spurconform.cluster.info import OWNER
from pytest_spurconform.deploy.manifests import CRD
from pytest_spurconform.kube.client import ApiError, Json, Kube

# What an install may hold of the kinds that every supported version serves by default.
_BUILT_IN = {
    "v1": "ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod "
    "PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration "
    "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "apiextensions.k8s.io/v1": CRD,
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling/v1": "HorizontalPodAutoscaler",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "certificates.k8s.io/v1": "CertificateSigningRequest",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "events.k8s.io/v1": "Event",
    "flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io/v1": "IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "resource.k8s.io/v1": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass",
}


class ServedApis:
    """Those of a new cluster, which need not be running."""

    def __init__(self, version: str) -> None:
        self.version = version

    @functools.cached_property
    def kinds(self) -> dict[str, list[str]]:
        """By apiVersion."""
        return {api_version: kinds.split() for api_version, kinds in _BUILT_IN.items()}

    def serves(self, obj: Json) -> bool:
        is_built_in = obj["kind"] in _BUILT_IN.get(obj["apiVersion"], "").split()
        return is_built_in or obj["kind"] in self.kinds.get(obj["apiVersion"], [])

    def holds(self, api_version: str, kind: str, name: str, namespace: str) -> bool:
        """Whether the cluster has such an object of its own."""
        return False


class DiscoveredApis(ServedApis):
    """Those of a running cluster, but for CRDs that an earlier run of ours has left in it."""

    def __init__(self, kube: Kube) -> None:
        super().__init__(kube.request("GET", "/version")["gitVersion"])
        self._kube = kube

    @functools.cached_property
    def kinds(self) -> dict[str, list[str]]:
        ours = self._kube.resource("apiextensions.k8s.io/v1", CRD).list(labels=OWNER)
        our_groups = {crd["spec"]["group"] for crd in ours}
        paths = {"v1": "/api/v1"}
        for group in self._kube.request("GET", "/apis")["groups"]:
            if group["name"] not in our_groups:
                paths |= {one["groupVersion"]: f"/apis/{one['groupVersion']}" for one in group["versions"]}
        kinds = {}
        for api_version, path in paths.items():
            with contextlib.suppress(ApiError):  # an aggregated API whose server is down
                resources = self._kube.request("GET", path)["resources"]
                kinds[api_version] = [one["kind"] for one in resources if "/" not in one["name"]]
        return kinds

    def holds(self, api_version: str, kind: str, name: str, namespace: str) -> bool:
        return self._kube.resource(api_version, kind).get(name, namespace) is not None
