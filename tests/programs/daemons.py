"""Starts children that leave its session, its environment and its family, writes their ids to a file, and waits."""

import os
import subprocess
import sys
import time
from pathlib import Path

own_session = subprocess.Popen(["sleep", "300"], start_new_session=True)
orphan = subprocess.check_output(["sh", "-c", "setsid env -i sleep 300 >/dev/null 2>&1 & echo $!"])
draft = Path(f"{sys.argv[1]}.draft")
draft.write_text(f"{os.getpid()} {own_session.pid} {int(orphan)}")
draft.replace(sys.argv[1])
time.sleep(300)
