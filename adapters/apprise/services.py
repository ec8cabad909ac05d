"""The services that a channel may use, and what their URLs may hold.

Apprise can also write to the local machine, post anywhere and fetch files, so whatever is not
listed here is refused.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote_plus, urlsplit

from adapters.network import is_loopback


@dataclass(frozen=True)
class Service:
    options: tuple[str, ...] = ()  # that a URL may set
    fixed: Mapping[str, str] = field(default_factory=dict)  # options that we set
    plain_scheme: str = ""  # the same service without TLS
    is_markdown: bool = False
    has_mentions: bool = False
    link_option: str = ""  # takes the address that a tap opens
    # The `action` that closes an incident. Such a service takes `dedup` to name one.
    closing_action: str = ""


SERVICES = {
    # Left to guess, Apprise takes a host with no topic for a topic on the public ntfy.sh.
    "ntfys": Service(
        ("priority", "token", "auth", "xtags"), {"mode": "private"}, "ntfy", link_option="click"
    ),
    "pover": Service(("priority", "sound", "interval", "expire"), link_option="url"),
    "gotifys": Service(("priority",), plain_scheme="gotify"),
    "barks": Service(
        ("sound", "level", "volume", "group", "call"), plain_scheme="bark", link_option="click"
    ),
    "pbul": Service(),
    "prowl": Service(("priority",)),
    "psafers": Service(("priority", "sound", "vibration")),
    "signals": Service(plain_scheme="signal"),
    "threema": Service(),
    "line": Service(),
    "pagerduty": Service(
        ("region", "severity", "group", "class"), link_option="click", closing_action="resolve"
    ),
    "goalerts": Service(plain_scheme="goalert", is_markdown=True, closing_action="close"),
    "ilert": Service(
        ("priority", "route"), is_markdown=True, link_option="click", closing_action="resolve"
    ),
    "incidentio": Service(is_markdown=True, link_option="click", closing_action="resolve"),
    "signl4": Service(("service",), closing_action="resolve"),
    "matrixs": Service(("token", "msgtype"), plain_scheme="matrix", has_mentions=True),
    "mmosts": Service(
        ("channel", "channels", "team", "botname", "mode"),
        plain_scheme="mmost",
        is_markdown=True,
        has_mentions=True,
    ),
    "rockets": Service(("mode",), plain_scheme="rocket", is_markdown=True, has_mentions=True),
    "zulip": Service(is_markdown=True, has_mentions=True),
    "gchat": Service(("thread",), is_markdown=True, has_mentions=True),
}
_TLS_SCHEMES = {one.plain_scheme: name for name, one in SERVICES.items() if one.plain_scheme}
_NTFY_ADVICE = "give the server and the topic, as in ntfys://ntfy.sh/TOPIC"


def service_of(url: str) -> Service:
    """Raises ValueError, whose words quote nothing that could be a secret."""
    scheme, _, rest = url.partition("://")
    tls_scheme = _TLS_SCHEMES.get(scheme, scheme)
    if (service := SERVICES.get(tls_scheme)) is None:
        raise ValueError(f"it must start with one of {', '.join(SERVICES)}, and then ://")
    if "://" in rest or re.search(r"[\s\x00-\x1f]", rest):
        raise ValueError("it must be one URL, with no spaces; add a channel for each")
    address, _, query = rest.partition("?")
    authority, _, path = address.partition("/")
    if tls_scheme == "ntfys" and not re.fullmatch(r"[\w-]{1,64}/?", path, re.ASCII):
        raise ValueError(_NTFY_ADVICE)
    if scheme != tls_scheme and not _is_local(authority):
        raise ValueError(f"it must start with {tls_scheme}://, which uses TLS, except on loopback")
    names = {unquote_plus(one.partition("=")[0]) for one in re.split("[&;?]", query) if one}
    if not names <= set(service.options):
        allowed = ", ".join(service.options)
        raise ValueError(
            f"the only options it may have are {allowed}" if allowed else "it may have no options"
        )
    return service


def _is_local(authority: str) -> bool:
    try:
        return authority.count("@") <= 1 and is_loopback(urlsplit(f"//{authority}").hostname or "")
    except ValueError:
        return False
