"""Outlives a run by a moment, to end what it left: even SIGKILL closes the pipe that this reads."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys

if __name__ == "__main__":
    owned: set[str] = set()
    for line in sys.stdin:
        entry = line[1:-1]
        if line.startswith("+"):
            owned.add(entry)
        else:
            owned.discard(entry)
    for group in filter(str.isdigit, owned):
        with contextlib.suppress(OSError):
            os.killpg(int(group), signal.SIGKILL)
    for command in (entry for entry in owned if entry.startswith("[")):
        subprocess.run(json.loads(command), check=False)
    for folder in filter(os.path.isabs, owned):
        for _ in range(3):  # a dying process may still add a file
            shutil.rmtree(folder, ignore_errors=True)
