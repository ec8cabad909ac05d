"""The connections behind `http.call`. It is apart because httpx is slow to load."""

import socket
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from socksio import SOCKSError

from adapters import network
from adapters.base import DeliveryError

_call = threading.local()
_tls = cache(network.new_tls_context)
_spare_clients: defaultdict[str | None, list[httpx.Client]] = defaultdict(list)  # by proxy


class _NotConnected(DeliveryError):
    """Nothing was sent, so another address may be tried."""


@contextmanager
def _client(proxy: str | None) -> Iterator[httpx.Client]:
    """One for each call in flight: a shared one polls all of its connections on every call."""
    try:
        client = _spare_clients[proxy].pop()
    except IndexError:
        client = httpx.Client(
            verify=_tls(),
            proxy=_usable(proxy) if proxy else None,
            trust_env=False,
            limits=httpx.Limits(max_keepalive_connections=4),
            headers={"User-Agent": "AskHuman", "Accept-Encoding": "identity"},
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
    try:
        yield client
    finally:
        _spare_clients[proxy].append(client)


def _usable(proxy: str) -> httpx.Proxy:
    try:
        return httpx.Proxy(proxy, ssl_context=_tls() if proxy.startswith("https:") else None)
    except (ValueError, httpx.InvalidURL):
        detail = "HTTPS_PROXY and ALL_PROXY take an http://, https:// or socks5:// URL."
        raise DeliveryError("The server's proxy is not set correctly.", detail=detail) from None


def _keep_to_deadline(event: str, info: dict[str, Any]) -> None:
    """httpx times each read, so a reply that came a byte at a time could go on for ever."""
    if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        stream = info["return_value"]
        read = stream.read

        def read_in_time(max_bytes: int, timeout: float | None = None) -> Any:
            if (left := _call.deadline - time.monotonic()) <= 0:
                raise httpx.ReadTimeout("timed out")
            return read(max_bytes, left)

        stream.read = read_in_time


def exchange(
    method: str, url: str, seconds: float, most_bytes: int, arguments: dict[str, Any]
) -> tuple[int, httpx.Headers, bytes]:
    _call.deadline = time.monotonic() + seconds
    return _exchange(method, url, network.proxy_for(url), seconds, most_bytes, arguments)


def exchange_in_public(
    method: str, url: str, seconds: float, most_bytes: int, arguments: dict[str, Any]
) -> tuple[int, httpx.Headers, bytes]:
    """Connects to the very address that it checked, since a second look-up could give another."""
    if network.proxy_for(url):
        summary = "Where this address leads cannot be checked through the server's proxy."
        raise DeliveryError(summary, permanent=True)
    _call.deadline = time.monotonic() + seconds
    named = httpx.URL(url)
    host = named.raw_host.decode()
    arguments = {
        **arguments,
        "headers": {**arguments.get("headers", {}), "Host": named.netloc.decode()},
        "extensions": {"sni_hostname": host},  # which the certificate is checked against
    }
    *others, last = (str(named.copy_with(host=one)) for one in _public_addresses(host))
    for address in others:
        with suppress(_NotConnected):
            return _exchange(method, address, None, seconds, most_bytes, arguments)
    return _exchange(method, last, None, seconds, most_bytes, arguments)


def _public_addresses(host: str) -> list[str]:
    """The first of each family, since the server may have only IPv4 or only IPv6."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise DeliveryError("The provider could not be reached.", detail=str(error)) from None
    by_family: dict[int, str] = {}
    for family, _, _, _, (address, *_) in found:
        if not network.is_public(str(address)):
            raise DeliveryError("The address leads to a private network.", permanent=True)
        by_family.setdefault(family, str(address))
    return list(by_family.values())


def _exchange(
    method: str,
    url: str,
    proxy: str | None,
    seconds: float,
    most_bytes: int,
    arguments: dict[str, Any],
) -> tuple[int, httpx.Headers, bytes]:
    extensions = {**arguments.get("extensions", {}), "trace": _keep_to_deadline}
    arguments = {**arguments, "timeout": seconds / 3, "extensions": extensions}
    body = bytearray()
    try:
        with _client(proxy) as client, client.stream(method, url, **arguments) as response:
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > most_bytes:
                    break
    except (httpx.HTTPError, SOCKSError) as error:
        never_connected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        failure = _NotConnected if never_connected else DeliveryError
        if isinstance(error, httpx.TimeoutException):
            raise failure("The provider did not answer in time.") from None
        how = " through the proxy" if proxy else ""
        raise failure(f"The provider could not be reached{how}.", detail=str(error)) from None
    return response.status_code, response.headers, bytes(body)
