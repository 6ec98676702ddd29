"""The harness's connection: commands in, traffic out, one JSON object a line."""

import asyncio
import contextlib
import hmac
import json
import os
from pathlib import Path

from pytest_spurconform.proxy import scheduling
from pytest_spurconform.proxy.api import ApiProxy
from pytest_spurconform.proxy.interceptor import Interceptor, Json, WireRule


class Control:
    def __init__(self, interceptor: Interceptor, api: ApiProxy, token: str, volumes: dict[str, str]) -> None:
        self._interceptor = interceptor
        self._api = api
        self._token = token
        self._volumes = volumes
        self._sampler = scheduling.Sampler()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def send(message: Json) -> None:
            writer.write(json.dumps(message).encode() + b"\n")
            with contextlib.suppress(ConnectionError):
                await writer.drain()  # a slow reader slows the traffic; nothing piles up here

        with contextlib.closing(writer):
            if not hmac.compare_digest((await reader.readline()).strip(), self._token.encode()):
                return
            self._interceptor.send = send
            try:
                async for line in reader:
                    command = json.loads(line)
                    try:
                        answer = await getattr(self, f"_do_{command.pop('do')}")(**command)
                    except (OSError, KeyError) as error:
                        answer = {"error": repr(error)}
                    await self._interceptor.report("done", **answer or {})
            finally:
                self._interceptor.attached.clear()
                self._interceptor.send = None

    async def _do_open(self) -> None:
        self._interceptor.attached.set()

    async def _do_close(self) -> None:
        self._interceptor.attached.clear()

    async def _do_flush(self) -> None:
        """Its answer follows every earlier report, which is all that the harness wants."""

    async def _do_route(self, upstreams: dict[str, str]) -> None:
        self._interceptor.upstreams = upstreams

    async def _do_add(self, rule: Json) -> None:
        self._interceptor.rules[rule["id"]] = added = WireRule(**rule)
        if added.action == "cut":
            await self._api.cut(added)

    async def _do_lift(self, id: int, drop: bool, expire: bool) -> None:
        if expire and id in self._interceptor.rules:
            await self._api.expire(self._interceptor.rules[id])
        self._interceptor.lift(id, drop=drop)

    async def _do_answer_exec(self, id: int, result: Json | None) -> None:
        self._interceptor.answer_exec(id, result)

    async def _do_write(self, volume: str, name: str, content: str | None) -> None:
        file = Path(self._volumes[volume], name)
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_name(f".{file.name}.new")
            draft.write_text(content)
            draft.replace(file)

    async def _do_signal(self, number: int) -> None:
        """Signals the pod's other containers. The harness asks this only inside a real pod."""
        for pid in scheduling.other_containers():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    async def _do_sample(self, pids: list[int] | None) -> Json:
        """How the component has been scheduled. With no `pids`, it is the pod's other containers."""
        return self._sampler.sample(scheduling.other_containers() if pids is None else pids)
