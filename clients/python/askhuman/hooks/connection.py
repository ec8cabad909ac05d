"""Reaches the service with the standard library, which loads in a fraction of httpx's time."""

import http.client
import json
import os
import socket
import ssl
import urllib.request
from typing import Any
from urllib.parse import urlencode, urlsplit

from askhuman.datadir import DataDir
from askhuman.errors import AskHumanError
from askhuman.transport.stored_login import login_in_use, variable


class Unreachable(AskHumanError):
    """A failure that may pass."""


class Connection:
    """Finds the service as the clients do, but starts an embedded one only when told to."""

    def __init__(self, mode: str | None, data_dir: str | None) -> None:
        login = login_in_use(None, None, mode, data_dir, None)
        url, key = (login.url, login.key) if login else (variable("BASE_URL"), variable("API_KEY"))
        self._headers = {"Content-Type": "application/json", "User-Agent": "askhuman-hook"}
        if key:
            if not (key.isascii() and key.isprintable()):
                raise AskHumanError("The key must be one line of text.")
            self._headers["Authorization"] = f"Bearer {key}"
        if (mode or variable("MODE")) == "embedded":
            from askhuman.transport import endpoints

            self._engine = endpoints.choose(None, key, "embedded", data_dir, None, False)
            self._engine.start()
            url = None
        # With no other handlers, a redirect is not followed and so never carries the key away.
        self._opener = urllib.request.OpenerDirector()
        if url:
            self._use_url(url)
        else:
            self._use_socket(DataDir(data_dir))

    def _use_url(self, url: str) -> None:
        parts = urlsplit(url)
        parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        self._url = self._place = parts.geturl().rstrip("/")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise AskHumanError(
                f"The base URL must look like https://ask.example.com, not {self._url!r}."
            )
        if parts.scheme == "https":
            self._opener.add_handler(urllib.request.HTTPSHandler(context=_tls_context()))
        self._opener.add_handler(urllib.request.HTTPHandler())
        # A proxy from the environment cannot reach this machine's loopback, and would see the key.
        if parts.hostname not in ("localhost", "127.0.0.1", "::1"):
            proxies = urllib.request.getproxies()
            if proxy := proxies.get(parts.scheme) or proxies.get("all"):
                if proxy.startswith("socks") and not urllib.request.proxy_bypass(parts.netloc):
                    raise AskHumanError("The hook cannot use a SOCKS proxy; set HTTPS_PROXY.")
                self._opener.add_handler(urllib.request.ProxyHandler({parts.scheme: proxy}))

    def _use_socket(self, data_dir: DataDir) -> None:
        if os.name != "posix" or not data_dir.path.is_dir():
            raise AskHumanError(
                "Set ASKHUMAN_BASE_URL to the service's address, or run `askhuman login URL`; "
                f"none runs on {data_dir.path}."
            )
        self._url, self._place = "http://askhuman", str(data_dir.socket)
        self._opener.add_handler(_SocketHandler(self._place))

    def post(self, path: str, query: dict[str, Any], body: bytes, key: str, seconds: float) -> Any:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        headers = {**self._headers, "Idempotency-Key": key}
        request = urllib.request.Request(f"{self._url}{path}?{given}", body, headers)
        try:
            with self._opener.open(request, timeout=seconds) as response:
                status, text = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            kind = AskHumanError if isinstance(cause, ssl.SSLCertVerificationError) else Unreachable
            raise kind(f"Cannot reach AskHuman at {self._place}: {cause}.") from None
        if status == 200:
            return json.loads(text)
        kind = Unreachable if status in (408, 429) or status >= 500 else AskHumanError
        raise kind(self._refusal(status, text))

    def _refusal(self, status: int, text: bytes) -> str:
        if status == 404:
            return f"{self._place} takes no hooks. Check the address, or upgrade the service."
        if status == 401 and "Authorization" not in self._headers:
            return "Set ASKHUMAN_API_KEY, or run `askhuman login URL`."
        try:
            return str(json.loads(text)["detail"])
        except (ValueError, LookupError, TypeError):
            return f"{self._place} gave the status {status}."


def _tls_context() -> ssl.SSLContext:
    """Trusts what the clients trust."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import certifi

    return ssl.create_default_context(cafile=certifi.where())


class _SocketHandler(urllib.request.HTTPHandler):
    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    def http_open(self, req: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(self._connect, req)

    def _connect(self, host: str, *_: Any, **options: Any) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(host)
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(options["timeout"])
        connection.sock.connect(self._path)
        return connection
