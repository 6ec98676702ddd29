import signal
import sys

print("started with", *sys.argv[1:], flush=True)
signal.pause()
