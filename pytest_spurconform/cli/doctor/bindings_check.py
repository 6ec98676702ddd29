"""Bindings whose role or account is not there. A cluster takes them, and they grant nothing."""

from collections.abc import Iterator

from pytest_spurconform.cli.doctor.finding import Finding
from pytest_spurconform.deploy import rbac
from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.deploy.manifests import title_of
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Json

_Account = tuple[str, str]  # a namespace and a name


class BindingsCheck:
    """One that is meant for a component is a problem. One for another program, such as a metrics scraper, is not."""

    def __init__(self, subject: str, bundle: Bundle, apis: ServedApis) -> None:
        self._subject = subject
        self._objects = bundle.objects
        self._apis = apis
        self._own = {
            (one["metadata"]["namespace"], rbac.account_of(one)) for one in bundle.workloads.values()
        }

    def findings(self) -> Iterator[Finding]:
        for binding in self._objects:
            if binding["kind"] in rbac.BINDINGS:
                yield from self._of(binding)

    def _of(self, binding: Json) -> Iterator[Finding]:
        home = binding["metadata"]["namespace"]
        accounts = [(one.get("namespace", home), one["name"]) for one in rbac.accounts_in(binding)]
        role = binding["roleRef"]
        if not (rbac.is_built_in(role["name"]) or self._exists(role["kind"], home, role["name"])):
            yield self._finding(binding, f"{role['kind']}/{role['name']}", not self._own.isdisjoint(accounts))
        if not any(
            name == "default" or self._exists("ServiceAccount", space, name) for space, name in accounts
        ):
            for account in accounts:
                yield self._finding(
                    binding, f"ServiceAccount/{account[1]} in {account[0]}", self._is_meant(account)
                )

    def _is_meant(self, account: _Account) -> bool:
        return any(account[0] == namespace or account[1] == name for namespace, name in self._own)

    def _exists(self, kind: str, namespace: str, name: str) -> bool:
        for obj in self._objects:
            is_in_reach = kind == "ClusterRole" or obj["metadata"].get("namespace") == namespace
            if title_of(obj) == f"{kind}/{name}" and is_in_reach:
                return True
        api_version = "v1" if kind == "ServiceAccount" else "rbac.authorization.k8s.io/v1"
        return self._apis.holds(api_version, kind, name, namespace)

    def _finding(self, binding: Json, absent: str, matters: bool) -> Finding:
        text = f"{title_of(binding)} names {absent}, which nothing makes, so it grants nothing"
        if not matters:
            return Finding("note", self._subject, text)
        mend = f"add that to `manifests`, correct the name, or write `omit: [{title_of(binding)}]`"
        return Finding("PROBLEM", self._subject, f"{text}; {mend}")
