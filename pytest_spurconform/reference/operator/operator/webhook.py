"""Refuses a Site that has no text."""

import ssl

from aiohttp import web

from pytest_spurconform.reference.common import web_server


async def _review(request: web.BaseRequest) -> web.Response:
    review = await request.json()
    asked = review.pop("request")
    has_text = bool(asked["object"]["spec"].get("text", "").strip())
    answer = {"uid": asked["uid"], "allowed": has_text}
    if not has_text:
        answer["status"] = {"message": "spec.text is empty"}
    return web.json_response(review | {"response": answer})


async def serve_webhook(address: str, folder: str) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.key")
    await web_server.serve(address, _review, tls)
