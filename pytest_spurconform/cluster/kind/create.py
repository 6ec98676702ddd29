"""Creates a cluster through pytest-kind. A child process, since that writes to the working folder and terminal."""

import subprocess
import sys
from pathlib import Path

from pytest_kind import KindCluster

if __name__ == "__main__":
    name, image, config, kubeconfig, kind, kubectl = sys.argv[1:]
    try:
        KindCluster(name, Path(kubeconfig), image, Path(kind), Path(kubectl)).create(config)
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)  # kind has said why
