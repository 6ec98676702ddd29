"""Stands in for docker, podman or kind, by the name it is called. engine.json says how it behaves."""

import json
import sys
from pathlib import Path

program = Path(sys.argv[0]).name
words = sys.argv[1:]
world = json.loads(Path("engine.json").read_text())
with Path("calls").open("a") as calls:
    print(program, *(word for word in words if not word.endswith(".tar")), file=calls)

match words:
    case ["-v"] | ["--version"]:
        print(world["versions"][program])
    case ["info", _]:
        print(json.dumps(world["info"]))
    case ["image", "inspect", name]:
        if name not in world["images"]:
            sys.exit("no such image")
        print(json.dumps([{"Id": "1" * 64, "Os": "linux", "Architecture": "arm64"} | world["images"][name]]))
    case ["pull", *_] if world["pull_errors"]:
        error = world["pull_errors"].pop()
        Path("engine.json").write_text(json.dumps(world))
        sys.exit(error)
    case ["save", "--help"]:
        print(world["save_help"])
    case ["save", *_]:
        Path("saved").write_text(" ".join(words))
    case ["load", *_] if "partial" in Path("saved").read_text():
        sys.exit("ctr: content digest sha256:2222: not found")
    case ["get", "nodes", _]:
        print("c-external-load-balancer\nc-worker")
