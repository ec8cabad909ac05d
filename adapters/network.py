"""Which proxy and which certificate authorities a connection uses, the same for every provider."""

import ipaddress
import os
import re
import ssl
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi

_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_public(address: str) -> bool:
    """Whether this IP address is one of the internet's. Raises ValueError for a name."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast
    if ip in _NAT64:  # how a network without IPv4 reaches the address in its last four bytes
        return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
    return ip in _GLOBAL_UNICAST and ip.is_global and not ip.sixtofour


def is_plainly_private(host: str) -> bool:
    """As far as can be told without looking a name up."""
    try:
        return not is_public(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith((".localhost", ".local", ".internal"))


def new_tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities and, unless the host names its own, Mozilla's."""
    context = ssl.create_default_context()
    if not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        context.load_verify_locations(certifi.where())
    return context


def proxy_for(url: str) -> str | None:
    """The proxy that HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY choose for this URL."""
    parts, proxies = urlsplit(url), getproxies()
    proxy, host = proxies.get(parts.scheme) or proxies.get("all"), parts.hostname or ""
    # To a proxy, loopback is its own machine.
    if not proxy or is_loopback(host) or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    if any(_covers(entry.strip(), host) for entry in proxies.get("no", "").split(",")):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return re.sub(r"^socks5?://", "socks5h://", proxy)  # the proxy looks names up


def _covers(entry: str, host: str) -> bool:
    """The forms in NO_PROXY that Python does not read: address ranges and stars."""
    with suppress(ValueError):
        network = ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
        return ipaddress.ip_address(host) in network
    return entry == "*" or (entry.startswith("*.") and host.endswith(entry[1:].lower()))
