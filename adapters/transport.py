"""The connections behind `http.call`. It is apart because httpx is slow to load."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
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
    arguments = {**arguments, "timeout": seconds / 3, "extensions": {"trace": _keep_to_deadline}}
    body, proxy = bytearray(), network.proxy_for(url)
    try:
        with _client(proxy) as client, client.stream(method, url, **arguments) as response:
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > most_bytes:
                    break
    except httpx.TimeoutException:
        raise DeliveryError("The provider did not answer in time.") from None
    except (httpx.HTTPError, SOCKSError) as error:
        how = " through the proxy" if proxy else ""
        raise DeliveryError(f"The provider could not be reached{how}.", detail=str(error)) from None
    return response.status_code, response.headers, bytes(body)
