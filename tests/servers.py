"""Small servers on loopback, for tests of the harness's own clients."""

import contextlib
import json
import socketserver
import threading

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")


@contextlib.contextmanager
def serving(answer, host="127.0.0.1"):
    """Calls `answer(head, connection)` with each request's head, then hangs up. Gives the server's URL."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            head = ""
            while (line := self.rfile.readline()).strip():
                head += line.decode()
            answer(head, self.connection)

    with socketserver.ThreadingTCPServer((host, 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}"
        finally:
            server.shutdown()


def reply(status, body, length=None):
    head = f"HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length or len(body)}\r\n\r\n"
    return head.encode() + body


@contextlib.contextmanager
def refusing_proxy():
    """An HTTP proxy that passes nothing on. Gives its URL and the heads of the requests that it has had."""
    heads = []

    def refuse(head, connection):
        heads.append(head)
        connection.sendall(reply(403, b"refused"))

    with serving(refuse) as url:
        yield url, heads


def write_kubeconfig(folder, server, **cluster):
    path = folder / "kubeconfig"
    config = {
        "clusters": [{"name": "test", "cluster": {"server": server, **cluster}}],
        "users": [{"name": "test", "user": {"token": "open-sesame"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    path.write_text(json.dumps(config))
    return str(path)
