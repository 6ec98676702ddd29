"""Starts etcd, kube-apiserver, kube-controller-manager and kube-scheduler on loopback."""

import contextlib
import json
import os
import shutil
import ssl
import threading
from collections.abc import Iterator
from http.client import HTTPException, HTTPSConnection
from importlib import import_module
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pytest_spurconform._base import conda, processes, tools
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster import loopback, networks, pki
from pytest_spurconform.cluster.info import CLIENT_FLAGS, ClusterInfo
from pytest_spurconform.cluster.local import service_relay

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
START_SECONDS = 90
_CONTROLLERS = (
    "deployment,replicaset,statefulset,daemonset,job,disruption,namespace,garbagecollector,podgc,"
    "nodelifecycle,serviceaccount,root-ca-cert-publisher,clusterrole-aggregation,cronjob,ttl-after-finished,"
    "endpoint,endpointslice,endpointslicemirroring,persistentvolume-binder,pvc-protection,pv-protection,ephemeral-volume,"
    "serviceaccount-token,resourcequota,replicationcontroller"
)
_WORKERS = {"gc": 40, "namespace": 40, "deployment": 20, "replicaset": 20, "statefulset": 20, "job": 20}


def packages(version: str) -> tuple[str, str]:
    return f"kubernetes-server={version}", "etcd"


def find_binaries(version: str, own: Path | None) -> Path:
    if own is None:
        if not conda.is_supported():
            raise HarnessError(
                "`local` needs Linux on x86-64 or arm64. On this machine, start Docker or Podman "
                "and use --spur-cluster kind"
            )
        return conda.conda_prefix(*packages(version)) / "bin"
    missing = [program for program in PROGRAMS if not os.access(own / program, os.X_OK)]
    if missing:
        raise HarnessError(f"--spur-bin-dir {own} lacks the executable {', '.join(missing)}; put it there")
    return own.resolve()


def etcd_of(binaries: Path) -> Path:
    """conda-forge's newest, unless a mirror has only an old one and PATH has better. --spur-bin-dir has its way."""
    given = binaries / "etcd"
    on_path = shutil.which("etcd")
    is_fetched = binaries.is_relative_to(cache_dir() / "conda")
    if on_path and is_fetched and not can_stream_lists(given) and can_stream_lists(Path(on_path)):
        return Path(on_path).absolute()
    return given


def can_stream_lists(etcd: Path) -> bool:
    """The API server serves `sendInitialEvents` only from an etcd whose progress reports it trusts."""
    version = tools.version_of(etcd)
    return version >= (3, 5, 13) or (3, 4, 31) <= version < (3, 5)


@contextlib.contextmanager
def running(binaries: Path, folder: Path, *, keep: bool = False) -> Iterator[ClusterInfo]:
    """A ready control plane with its files in `folder`. With `keep`, one that got ready stays up."""
    info = ClusterInfo(
        "local", str(folder / "kubeconfig"), str(folder), is_disposable=not keep, binaries=str(binaries)
    )
    with contextlib.ExitStack() as started:

        def start(name: str, argv: list[str], env: dict[str, str] | None) -> None:
            with (folder / f"{name}.log").open("wb") as log:
                process = processes.Process(argv, log, env=env, cwd=folder, keep=keep)
            started.callback(process.kill)
            info.pids[name] = (process.pid, processes.birth(process.pid))

        def launch(program: str, flags: dict[str, object]) -> None:
            path = etcd_of(binaries) if program == "etcd" else binaries / program
            argv = [str(path), *(f"--{flag}={value}" for flag, value in flags.items())]
            start(program, argv, env={})  # ETCD_* and proxy variables would change these programs

        subnet = started.enter_context(contextlib.closing(loopback.Subnet()))
        host = subnet.addresses[0]
        client_port, peer_port, api_port = loopback.free_ports(host, 3)
        _write_credentials(folder, host, api_port)
        launch("etcd", _etcd_flags(f"https://{host}:{client_port}", f"https://{host}:{peer_port}"))
        relay = processes.own_program("cluster.local.service_relay")
        start("service-relay", [*relay, f"{host}:{api_port}"], env=None)
        launch(
            "kube-apiserver", _api_flags(host, api_port, f"https://{host}:{client_port}") | _gates(binaries)
        )
        threading.Thread(target=import_module, args=["kubernetes"], daemon=True).start()  # while it boots
        _wait_until_ready(info, host, api_port)
        common = {"kubeconfig": "kubeconfig", **CLIENT_FLAGS}
        launch("kube-controller-manager", common | _controller_flags(binaries))
        launch("kube-scheduler", common)
        if keep:
            started.pop_all()
        yield info


def _write_credentials(folder: Path, host: str, api_port: int) -> None:
    # etcd has an authority of its own, so that no API client's certificate opens it.
    api = trustme.CA()
    etcd = trustme.CA()
    aggregator = trustme.CA()
    admin = pki.issue(api, "admin", user="spurconform", group="system:masters")
    user = {"client-certificate-data": pki.encode(admin), "client-key-data": pki.encode(admin)}
    token_key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    files = {
        "api-ca.pem": api.cert_pem.bytes(),
        "api.pem": pki.issue(api, host),
        "admin.pem": admin,
        "etcd-ca.pem": etcd.cert_pem.bytes(),
        "etcd.pem": pki.issue(etcd, host),
        "aggregator-ca.pem": aggregator.cert_pem.bytes(),
        "aggregator.pem": pki.issue(aggregator, "aggregator", user="aggregator"),
        "egress.json": json.dumps(service_relay.EGRESS_SELECTOR).encode(),
        "tokens.pem": token_key,
        "kubeconfig": json.dumps(pki.kubeconfig(f"https://{host}:{api_port}", api, user, "default")).encode(),
    }
    for name, content in files.items():
        (folder / name).touch(0o600)
        (folder / name).write_bytes(content)


def _etcd_flags(client_url: str, peer_url: str) -> dict[str, object]:
    tls = {"cert-file": "etcd.pem", "key-file": "etcd.pem", "trusted-ca-file": "etcd-ca.pem"}
    tls["client-cert-auth"] = "true"
    return {
        "data-dir": "etcd",
        "listen-client-urls": client_url,
        "advertise-client-urls": client_url,
        "listen-peer-urls": peer_url,
        "initial-advertise-peer-urls": peer_url,
        "initial-cluster": f"default={peer_url}",
        "heartbeat-interval": 30,  # a lone member elects itself after one timeout
        "election-timeout": 150,
        "unsafe-no-fsync": "true",
        **tls,
        **{f"peer-{flag}": value for flag, value in tls.items()},
    }


def _controller_flags(binaries: Path) -> dict[str, object]:
    evicts_apart = tools.version_of(binaries / "kube-apiserver") >= (1, 29)  # before, nodelifecycle did it
    return {
        "controllers": _CONTROLLERS + (",taint-eviction-controller" if evicts_apart else ""),
        "root-ca-file": "api-ca.pem",
        "service-account-private-key-file": "tokens.pem",
        **{f"concurrent-{controller}-syncs": count for controller, count in _WORKERS.items()},
    }


def _gates(binaries: Path) -> dict[str, object]:
    """From 1.32, a watch that names no version is served as a streaming list, and on an old etcd it would fail."""
    if can_stream_lists(etcd_of(binaries)) or tools.version_of(binaries / "kube-apiserver") < (1, 32):
        return {}
    return {"feature-gates": "WatchList=false"}


def _api_flags(host: str, port: int, etcd_url: str) -> dict[str, object]:
    return {
        "bind-address": host,
        "advertise-address": host,
        "secure-port": port,
        "endpoint-reconciler-type": "none",  # Endpoints may not hold a loopback address
        "tls-cert-file": "api.pem",
        "tls-private-key-file": "api.pem",
        "client-ca-file": "api-ca.pem",
        "anonymous-auth": "false",
        "authorization-mode": "RBAC",
        "etcd-servers": etcd_url,
        "etcd-cafile": "etcd-ca.pem",
        "etcd-certfile": "etcd.pem",
        "etcd-keyfile": "etcd.pem",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": "tokens.pem",
        "service-account-signing-key-file": "tokens.pem",
        "service-cluster-ip-range": networks.SERVICES,
        "allow-privileged": "true",
        "egress-selector-config-file": "egress.json",
        # How the server behind an APIService learns who is asking.
        "proxy-client-cert-file": "aggregator.pem",
        "proxy-client-key-file": "aggregator.pem",
        "requestheader-client-ca-file": "aggregator-ca.pem",
        "requestheader-allowed-names": "aggregator",
        "requestheader-username-headers": "X-Remote-User",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    }


def _wait_until_ready(info: ClusterInfo, host: str, port: int) -> None:
    tls = ssl.create_default_context(cafile=Path(info.folder, "api-ca.pem"))
    tls.load_cert_chain(Path(info.folder, "admin.pem"))

    def is_ready() -> bool:
        info.check_processes()
        with contextlib.closing(HTTPSConnection(host, port, context=tls, timeout=5)) as connection:
            try:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
            except (OSError, HTTPException):
                return False

    if not poll(is_ready, START_SECONDS):
        log = processes.last_lines(Path(info.folder, "kube-apiserver.log").read_text(errors="replace"))
        raise HarnessError(f"kube-apiserver was not ready after {START_SECONDS} s:\n{log}")
