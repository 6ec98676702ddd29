"""Plays the harness: runs its arguments as a container's program, and waits to be killed."""

import os
import sys
import time
from pathlib import Path

from pytest_spurconform._base import processes

tree = processes.ProcessTree(sys.argv[1:], processes.Log(), env=os.environ, cwd=Path.cwd())
time.sleep(300)
