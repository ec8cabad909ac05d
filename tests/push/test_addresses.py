"""A subscription's address comes from a browser. Every connection here is to a sink on loopback."""

import socket
import ssl
from collections import defaultdict
from functools import cache

import pytest

from adapters import http, network, transport
from adapters.base import DeliveryError
from adapters.devices import Subscription
from inbox.models import Device
from tests.channels.conftest import certificate  # noqa: F401


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setattr(network, "getproxies", dict)


@pytest.fixture
def look_ups(monkeypatch):
    """Every name leads to loopback. Gives the names that were looked up."""
    names, real = [], socket.getaddrinfo

    def look_up(host, *arguments, **options):
        names.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


def test_only_the_internets_addresses_are_public():
    private = (
        "127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 "
        "::1 :: fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 "
        "2002:a00:1::"
    )
    assert [one for one in private.split() if network.is_public(one)] == []
    assert all(map(network.is_public, ["11.0.0.1", "2a00::1", "64:ff9b::11.0.0.1"]))


def test_a_name_that_leads_to_a_private_address_is_not_called(
    pushes, look_ups, new_person, agent, tick
):
    pushes.add_device(new_person("a@example.com"))
    Device.objects.update(endpoint=f"http://push.test:{pushes.server_port}/send/a-secret-0")
    request = agent.ask()
    tick()

    [delivery] = agent.read(request)["deliveries"]
    assert delivery["error"] == "The address leads to a private network."
    assert (delivery["status"], pushes.calls) == ("failed", [])


def test_a_host_that_is_no_longer_trusted_is_not_called(
    pushes, new_person, agent, tick, monkeypatch
):
    pushes.add_device(new_person("a@example.com"))
    with monkeypatch.context() as patch:
        patch.setenv("ASKHUMAN_PUSH_HOSTS", "")
        agent.ask()
        tick()

    assert pushes.calls == []
    assert "private" in Device.objects.get().error


def test_a_redirect_is_not_followed(pushes, sink, new_person, agent, tick):
    pushes.add_device(new_person("a@example.com")).reply = (307, {"Location": sink.url}, b"")
    agent.ask()
    tick()

    assert (len(pushes.calls), sink.calls) == (1, [])


def test_the_checked_address_is_called_with_the_names_certificate(
    sink,
    look_ups,
    certificate,  # noqa: F811
    monkeypatch,
):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    sink.socket = context.wrap_socket(sink.socket, server_side=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr(transport, "_spare_clients", defaultdict(list))
    monkeypatch.setattr(transport, "_tls", cache(network.new_tls_context))
    monkeypatch.setattr(network, "is_public", network.is_loopback)

    with pytest.raises(DeliveryError, match="could not be reached"):
        http.post(f"https://other.test:{sink.server_port}/a", public_only=True)
    http.post(f"https://provider.test:{sink.server_port}/a", public_only=True)

    assert look_ups.count("provider.test") == 1
    assert [call.headers["host"] for call in sink.calls] == [f"provider.test:{sink.server_port}"]


def test_a_proxy_is_given_only_the_browsers_own_services(sink, monkeypatch):
    vendor = Subscription("https://fcm.googleapis.com/a", "", "")
    assert not vendor.may_be_private
    monkeypatch.setattr(network, "proxy_for", lambda _: sink.url)

    assert vendor.may_be_private
    for host in ("push.test", "fcm.googleapis.com.push.test", "fcm.googleapis.com:8443"):
        assert not Subscription(f"https://{host}/a", "", "").may_be_private
    with pytest.raises(DeliveryError, match="cannot be checked"):
        http.post("https://push.test/a", public_only=True)
