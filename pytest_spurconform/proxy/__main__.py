import argparse
import asyncio
import json
from pathlib import Path

from pytest_spurconform.proxy import CONTROL_PORT, READY_PORT, pod_token
from pytest_spurconform.proxy.api import ApiProxy
from pytest_spurconform.proxy.control import Control
from pytest_spurconform.proxy.interceptor import Interceptor


async def serve(settings: argparse.Namespace) -> None:
    interceptor = Interceptor()
    api = ApiProxy(interceptor)
    swap = pod_token.in_place_of(
        (settings.secrets / "placeholder").read_text(), settings.secrets / "pod-token"
    )
    await api.start(
        settings.loopback,
        settings.secrets / "tls.pem",
        settings.secrets / "cluster-ca.crt",
        swap,
        as_service=settings.as_service,
    )
    control = Control(interceptor, api, (settings.secrets / "token").read_text(), settings.volumes)
    if settings.routes:
        from pytest_spurconform.proxy.rpc import RpcProxy  # most components do without grpc

        rpc = RpcProxy(interceptor, (settings.secrets / "protocol.pb").read_bytes())
        await rpc.start({name: f"{settings.listen}:{port}" for name, port in settings.routes.items()})
    await asyncio.start_server(control.serve, settings.loopback, CONTROL_PORT, limit=1 << 24)
    ready = await asyncio.start_server(lambda reader, writer: writer.close(), settings.listen, READY_PORT)
    await ready.serve_forever()


parser = argparse.ArgumentParser()
parser.add_argument("--loopback", required=True, help="an address that only this pod can reach")
parser.add_argument("--listen", required=True, help="an address that other pods can reach")
parser.add_argument("--secrets", type=Path, required=True)
parser.add_argument("--routes", type=json.loads, required=True, help="gRPC ports by route")
parser.add_argument("--volumes", type=json.loads, required=True, help="the component's emptyDirs by name")
parser.add_argument("--as-service", action="store_true", help="also answer for kubernetes.default.svc")
asyncio.run(serve(parser.parse_args()))
