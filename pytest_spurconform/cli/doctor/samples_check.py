"""Whether a run could make the samples, and whether what they name would be there."""

from collections.abc import Iterator

from pytest_spurconform.cli.doctor.finding import Finding
from pytest_spurconform.cli.doctor.rehearsal import Rehearsal
from pytest_spurconform.deploy import manifests, rbac, references
from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.deploy.crd_schemas import CrdSchemas
from pytest_spurconform.deploy.manifests import title_of
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.target.schema import ProfileSpec

_SUBJECT = "samples"


class SamplesCheck:
    def __init__(
        self,
        spec: ProfileSpec,
        bundle: Bundle,
        apis: ServedApis,
        rehearsal: Rehearsal | None,
        *,
        is_new_cluster: bool,
    ) -> None:
        self._samples = manifests.read_samples(spec.samples)
        self._edits = manifests.read_samples(spec.edits)
        self._installed = bundle.objects
        self._apis = apis
        self._is_new_cluster = is_new_cluster
        self._rehearsal = rehearsal
        self._schemas = CrdSchemas(bundle.objects)
        self._grants = rbac.Grants(bundle.objects, bundle.workloads.values())

    def findings(self) -> list[Finding]:
        found = [finding for obj in self._samples + self._edits for finding in self._of(obj)]
        found += self._unread()
        if not any(finding.status == "PROBLEM" for finding in found):
            found.append(Finding("ok", _SUBJECT, ", ".join(dict.fromkeys(map(title_of, self._samples)))))
        return list(dict.fromkeys(found))

    def _of(self, obj: Json) -> Iterator[Finding]:
        title = title_of(obj)
        if self._may_be_served_later(obj):
            yield Finding(
                "note", _SUBJECT, f"{title} has no CRD in the target, so the operator must make that"
            )
        elif reason := self._refusal(obj):
            yield Finding(
                "PROBLEM", _SUBJECT, f"{title} would be refused, so correct it or its CRD: {reason}"
            )
        elif self._schemas.defines(obj):
            yield from self._unmet(obj)

    def _may_be_served_later(self, obj: Json) -> bool:
        group = manifests.group_of(obj)
        is_foreign = "." in group and group not in self._schemas.groups and not self._apis.serves(obj)
        may_define = self._grants.allow("create", "apiextensions.k8s.io", "customresourcedefinitions")
        return is_foreign and may_define and not self._schemas.groups

    def _refusal(self, obj: Json) -> str | None:
        """The API server knows more, such as CEL rules, but here it has no webhook to fill in defaults."""
        if not self._apis.serves(obj) and (reason := self._schemas.refusal(obj)):
            return reason
        if self._rehearsal and not self._schemas.may_be_mutated(obj):
            return self._rehearsal.refused_sample(obj)
        return None

    def _unread(self) -> Iterator[Finding]:
        """Only a note if what the cluster has already, or what a group is granted, may make up for it."""
        own = list(filter(self._schemas.defines, self._samples))
        resources = {(manifests.group_of(obj), self._schemas.plural(obj)) for obj in own}
        if own and not any(self._grants.allow(verb, *one) for one in resources for verb in ("list", "watch")):
            bindings = [obj for obj in self._installed if obj["kind"] in rbac.BINDINGS]
            is_sure = self._is_new_cluster and all(
                rbac.accounts_in(one) == one.get("subjects") for one in bindings
            )
            text = f"no role lets a component watch {title_of(own[0])}; add its RBAC, or name the operator's install"
            yield Finding("PROBLEM" if is_sure else "note", _SUBJECT, text)

    def _unmet(self, obj: Json) -> Iterator[Finding]:
        held = set(map(title_of, self._samples + self._edits + self._installed))
        for reference in references.named_by(obj, self._schemas.kinds):
            if reference.title in held or self._cluster_holds(reference, obj):
                continue
            text = f"{title_of(obj)} names {reference.title} in {reference.field}"
            if self._may_be_made(reference):
                yield Finding(
                    "note", _SUBJECT, f"{text}; unless the operator makes that, add it to `samples`"
                )
            else:
                yield Finding("PROBLEM", _SUBJECT, f"{text}, which nothing makes; add it to `samples`")

    def _cluster_holds(self, reference: references.Reference, obj: Json) -> bool:
        namespace = obj["metadata"].get("namespace", "default")
        is_core = reference.kind in references.CORE_PLURALS
        return is_core and self._apis.holds("v1", reference.kind, reference.name, namespace)

    def _may_be_made(self, reference: references.Reference) -> bool:
        plural = references.CORE_PLURALS.get(reference.kind)
        is_derived = any(reference.name.startswith(f"{name_of(one)}-") for one in self._samples)
        if plural is None:
            return is_derived
        may_create = any(self._grants.allow(verb, "", plural) for verb in ("create", "patch"))
        return may_create and (is_derived or not reference.is_surely_read)
