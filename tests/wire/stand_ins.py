"""The API server behind the proxy, and the values that the rig and its tests share."""

import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

from pytest_spurconform import protocol

SLURM = protocol.load("slurm")
TOKEN = "the-right-token"
RESULT = {"stdout": "out" * 20_000, "stderr": "err", "exit_code": 3}  # of an exec in the pod "simulated"


class Upstream(BaseHTTPRequestHandler):
    """Answers with the chunks in `server.chunks`, and keeps the request in `server.asked`."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        if "Upgrade" in self.headers:
            self.upgrade()
            return
        self.send_response(200)
        self.send_header("Content-Type", self.headers.get("Accept", "").split(",")[0])
        self.end_headers()
        for chunk in self.server.chunks:
            self.wfile.write(chunk)

    do_POST = do_GET

    def upgrade(self):
        """Refuses with the chunks, if there are any. Else it greets at once, and then echoes."""
        if self.server.chunks:
            self.wfile.write(b"".join(self.server.chunks))
            return
        self.wfile.write(f"HTTP/1.1 101 OK\r\nUpgrade: {self.headers['Upgrade']}\r\n\r\nhello\n".encode())
        while data := self.rfile.read1():
            self.wfile.write(data)

    def log_message(self, *message):
        pass


def event(type, name="", padding=0):
    metadata = {"resourceVersion": "7"} | ({"name": name} if name else {})
    return (
        json.dumps({"type": type, "object": {"metadata": metadata, "data": "x" * padding}}).encode() + b"\n"
    )
