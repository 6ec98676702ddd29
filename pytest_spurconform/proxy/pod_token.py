"""Puts the pod's token into the requests of a client that reads a kubeconfig's `token` and not its `tokenFile`."""

from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware


def in_place_of(placeholder: str, token_file: Path) -> Middleware:
    """The kubeconfig is written before any pod has a token, so it holds a placeholder."""

    @web.middleware
    async def swap(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get("Authorization") == f"Bearer {placeholder}":
            headers = request.headers.copy()
            headers["Authorization"] = f"Bearer {token_file.read_text()}"  # each time: the kubelet renews it
            request = request.clone(headers=headers)
        return await handler(request)

    return swap
