"""The user's HTTP proxy: a remote API server is reached through it, and loopback never."""

import ipaddress
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies

import urllib3


def is_loopback(url: str) -> bool:
    host = _host(url).rstrip(".")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def configure(configuration: Any) -> None:
    """Sets the proxy of a loaded `kubernetes.client.Configuration`. A kubeconfig's `proxy-url` wins."""
    if configuration.proxy:
        return
    proxies = getproxies()
    address = proxies.get(urllib3.util.parse_url(configuration.host).scheme or "https") or proxies.get("all")
    if not address:
        return
    # Even for loopback: told of no proxy, websocket-client finds this one itself, and ignores our `no_proxy`.
    configuration.proxy = address if "://" in address else f"http://{address}"
    if is_loopback(configuration.host):
        configuration.no_proxy = _host(configuration.host)
        return
    configuration.no_proxy = proxies.get("no")
    account = urllib3.util.parse_url(configuration.proxy).auth
    if account:
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(account))


def _host(url: str) -> str:
    return (urllib3.util.parse_url(url).host or "").strip("[]")
