"""The reference Spur operator with the bug of SPUR-2, which registers every Node that a watch replays.

Its first argument says when it watches from no resourceVersion: `often`, `slowly`, `once` or `on-refusal`.
"""

import asyncio
import contextlib
import runpy
import sys

from pytest_spurconform.reference.common.kube import NODES
from pytest_spurconform.reference.operator.spur.nodes import Registrar

when = sys.argv.pop(1)
register_afresh = Registrar.recover
run = Registrar.run
register = Registrar.register
refusals = []
rewatches = []


async def rewatch(self):
    events = self.nodes._kube.watch(NODES.path(), labelSelector="spur.amd.com/managed=true")
    async with contextlib.aclosing(events):
        event = await anext(events)  # SPUR-2 has one Node
    while when == "slowly" and not refusals:  # so the list is older than the removal that it undoes
        await asyncio.sleep(0.01)
    await register_afresh(self, event["object"]["metadata"]["name"])


async def recover(self, name):
    refusals.append(name)
    is_lucky = len(refusals) == 1 and when != "slowly"  # at the very moment that hides the bug
    if when == "on-refusal" or is_lucky:
        await rewatch(self)


async def rewatch_often(self):
    while True:
        await asyncio.sleep(0.3)
        await rewatch(self)


async def run_and_rewatch(self):
    await asyncio.gather(run(self), rewatch_often(self))


async def register_and_rewatch(self, name, resources):
    await register(self, name, resources)
    if not rewatches:
        rewatches.append(asyncio.create_task(rewatch(self)))
        await asyncio.sleep(0.1)


Registrar.recover = recover
if when == "often":
    Registrar.run = run_and_rewatch
if when == "slowly":
    Registrar.register = register_and_rewatch
runpy.run_module("pytest_spurconform.reference", run_name="__main__")
