"""Proxies and certificate authorities. Every server here is on loopback."""

import socket
import socketserver
import ssl
import threading
from collections import defaultdict
from contextlib import suppress
from functools import cache

import pytest

from adapters import http, network, transport
from adapters.base import DeliveryError
from tests.support.sinks import HttpSink
from tests.support.vendors.slack import SlackApp

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "WSS_PROXY")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """Sets variables, as if before the process had started."""
    for name in (*_PROXY_VARIABLES, "SSL_CERT_FILE", "SSL_CERT_DIR"):
        for spelling in (name, name.lower()):
            monkeypatch.setenv(spelling, "")  # so that it is put back even if it was not set
            monkeypatch.delenv(spelling)
    monkeypatch.setattr(transport, "_spare_clients", defaultdict(list))
    monkeypatch.setattr(transport, "_tls", cache(network.new_tls_context))
    return monkeypatch.setenv


@pytest.fixture
def server_tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


@pytest.fixture
def over_tls(server_tls):
    def over_tls(server):
        server.socket = server_tls.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http:", "https:")
        return server

    return over_tls


class _Socks(socketserver.StreamRequestHandler):
    """Notes the host that it is asked for, and connects to that port on loopback."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        self.server.hosts.append(self.rfile.read(self.rfile.read(5)[4]).decode())
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(("127.0.0.1", port)) as target:
            threading.Thread(target=_copy, args=(target, self.request), daemon=True).start()
            _copy(self.request, target)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@pytest.fixture
def socks(environment):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Socks) as proxy:
        proxy.daemon_threads, proxy.hosts = True, []
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        environment("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize("name", ["webhook", "slack_socket", "telegram", "sms"])
def test_messages_go_through_a_socks_proxy(
    name, socks, over_tls, certificate, environment, stand_in, use, send
):
    environment("SSL_CERT_FILE", str(certificate))
    environment("NO_PROXY", "fd00::/8,10.0.0.0/8")
    server = stand_in(name, prepare=over_tls)
    server.url = f"https://provider.test:{server.server_port}"
    use(server.channel())
    _, message = send(server, "Through the proxy?")

    assert "Through the proxy?" in message.text
    assert socks.hosts == ["provider.test"]


def test_slacks_replies_come_through_it_too(
    socks, over_tls, server_tls, certificate, environment, use, send, listening
):
    environment("SSL_CERT_FILE", str(certificate))
    with over_tls(SlackApp(server_tls)) as slack:
        slack.until = listening.until
        slack.url = f"https://provider.test:{slack.server_port}"
        slack.socket_url = f"wss://provider.test:{slack.socket_port}/?t=1"
        use(slack.channel())
        listening.supervisor.update()

        assert slack.press(send(slack, kind="approval")[1], 1) == "Approved."


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_proxied"),
    [
        ("", "hooks.example.com", True),
        ("", "127.0.0.1:8000", False),
        ("", "[::1]", False),
        ("fd00::/8", "[fd12::1]:8443", False),
        ("[fd12::1]", "[fd12::1]", False),
        ("fd00::/8", "[2001:db8::1]", True),
        ("fd00::/8, 10.0.0.0/8", "10.1.2.3", False),
        ("10.0.0.0/8", "hooks.example.com", True),
        (".example.com", "hooks.example.com", False),
        ("*.example.com", "hooks.example.com", False),
        ("example.com:8443", "example.com:8443", False),
        ("example.com", "notexample.com", True),
        ("localhost,*", "hooks.example.com", False),
        ("://,[,/", "hooks.example.com", True),
    ],
)
def test_no_proxy_takes_names_addresses_and_ranges(environment, no_proxy, host, is_proxied):
    environment("HTTPS_PROXY", "proxy.test:3128")
    environment("NO_PROXY", no_proxy)

    wanted = "http://proxy.test:3128" if is_proxied else None
    assert network.proxy_for(f"https://{host}/path") == wanted


def test_a_proxy_of_an_unknown_kind_is_named_as_the_cause(environment):
    environment("ALL_PROXY", "socks4://user:a-password@127.0.0.1:1")

    with pytest.raises(DeliveryError, match="proxy is not set correctly") as raised:
        http.post("https://provider.test")
    assert "a-password" not in raised.value.detail


def test_an_authority_in_the_systems_store_is_trusted(over_tls, certificate, monkeypatch):
    with over_tls(HttpSink()) as server:
        with pytest.raises(DeliveryError) as raised:
            http.post(server.url)
        assert "CERTIFICATE_VERIFY_FAILED" in raised.value.detail

        # A test cannot write to the system's store, so it stands in for where OpenSSL reads it.
        monkeypatch.setattr(
            ssl.SSLContext,
            "set_default_verify_paths",
            lambda context: context.load_verify_locations(certificate),
        )
        transport._tls.cache_clear()
        transport._spare_clients.clear()
        assert http.post(server.url).is_success
