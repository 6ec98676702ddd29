"""The proxy between stand-in peers, for traffic that a real cluster does not send on demand."""

import contextlib
import json
import os
import socket
import ssl
import sys
import threading
import time
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import trustme
import urllib3
from stand_ins import RESULT, SLURM, TOKEN, Upstream

from pytest_spurconform import proxy as program
from pytest_spurconform._base import processes
from pytest_spurconform._base.timings import Timings, poll
from pytest_spurconform.cluster import loopback, pki
from pytest_spurconform.faults.link import Link
from pytest_spurconform.faults.proxies import Proxies
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.faults.taps import ApiTap, Tap
from pytest_spurconform.history.history import History
from pytest_spurconform.history.waiter import Waiter


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("uses 127.x addresses and /proc")
    folder = tmp_path_factory.mktemp("proxy")
    authority = trustme.CA()
    with contextlib.ExitStack() as held:
        host = held.enter_context(contextlib.closing(loopback.Subnet())).addresses[0]
        (folder / "tls.pem").write_bytes(pki.issue(authority, host))
        (folder / "cluster-ca.crt").write_bytes(authority.cert_pem.bytes())
        (folder / "protocol.pb").write_bytes(SLURM.descriptor_set)
        (folder / "token").write_text(TOKEN)
        (folder / "placeholder").write_text("unused")

        upstream = held.enter_context(ThreadingHTTPServer((host, 0), Upstream))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "tls.pem")
        upstream.socket = tls.wrap_socket(upstream.socket, server_side=True)
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        held.callback(upstream.shutdown)

        flags = {"loopback": host, "listen": host, "secrets": folder, "volumes": "{}"}
        flags["routes"] = json.dumps({"peer": program.FIRST_ROUTE_PORT})
        argv = [sys.executable, "-m", program.__name__, *(f"--{key}={value}" for key, value in flags.items())]
        origin = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": str(upstream.server_port)}
        log = processes.Log()
        process = processes.Process(argv, log, env=os.environ | origin)
        held.callback(process.kill)

        def connect():
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection((host, program.CONTROL_PORT))

        connection = poll(connect, 60)
        assert connection, str(log)
        rig = SimpleNamespace(host=host, upstream=upstream, pid=process.popen.pid, history=History())
        rig.proxies = Proxies("component")
        rig.tap = Tap(rig.proxies, None, lambda: rig.book)
        rig.link = Link(
            "component",
            "replica",
            connection,
            token=TOKEN,
            contract=SLURM,
            history=rig.history,
            on_fired=lambda *firing: rig.book.record_firing(*firing),
            on_exec=lambda namespace, pod, container, command: RESULT if pod == "simulated" else None,
        )
        rig.proxies.attach(rig.link)
        held.callback(rig.link.close)
        pool = urllib3.HTTPSConnectionPool(
            host, program.API_PORT, ca_certs=str(folder / "cluster-ca.crt"), retries=False, timeout=60
        )
        rig.request = pool.request
        rig.tls = ssl.create_default_context(cafile=folder / "cluster-ca.crt")
        yield rig


@pytest.fixture
def api(rig):
    rig.proxies.flush()
    waiter = Waiter(rig.history, Timings({"reaction": 20, "startup": 60}))
    rig.book = Rulebook(rig.history.since(time.monotonic()), waiter)
    rig.upstream.chunks = []
    yield ApiTap(rig.tap)
    rig.book.lift_all()
