"""The MCP servers behind the hosted gateway: their settings, and the secrets in those."""

import ipaddress
import json
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote, unquote, unquote_plus, urlsplit

from django.db.models import QuerySet
from pydantic import AfterValidator, Field

from askhuman import wire
from askhuman.text import MASK, is_secret_name
from inbox.models import Agent, Role
from inbox.models import gateway as tables
from inbox.services.common import vault
from inbox.services.common.errors import Unavailable
from inbox.services.schemas.errors import InvalidField

_ENV = "env:"
_SECRET_FIELDS = {"url", "headers"}
_OWN_HEADERS = ("host", "accept", "connection", "transfer-encoding", "last-event-id")
_PRIVATE_DOMAINS = (".internal", ".local", ".svc", ".localhost")
_PLAIN_PATH = re.compile(r"(/[a-z][a-z_.-]{0,18}\d?)*/?")
# Such as an account's number or a tool's name, which results must be able to hold.
_PLAIN_VALUE = re.compile(r"\d{1,19}|[a-z]{1,15}([_.,/ -]+[a-z]{1,15})*")
_PIECE = re.compile(r'(?:([a-z_.-]+)="?)?([^ ;="]+)')
_SHORTEST_SECRET = 12  # a shorter one could be in a result by chance
# What encoders escape by default, though JSON does not ask for it.
_JSON_ESCAPES = (
    {ord("/"): "\\/"},  # PHP
    {code: f"\\u{code:04x}" for code in b"<>&"},  # Go
    {code: f"\\u{code:04x}" for code in b"<>&='"},  # Gson
    {code: f"\\u{code:04X}" for code in b"<>&+'`"},  # .NET
)


def _name(value: str) -> str:
    if not re.fullmatch(wire.UPSTREAM_NAME, value):
        raise ValueError(f"{value[:80]!r} cannot be a name. {wire.UPSTREAM_NAME_ADVICE}")
    return value


UpstreamName = Annotated[str, AfterValidator(_name)]


class Upstream(wire.Input):
    url: str
    headers: dict[str, str] = {}
    agents: list[str] | None = Field(None, description="Who may use it; null for every agent.")
    open_to_members: bool = False
    hold_seconds: float = Field(wire.GATEWAY_HOLD_SECONDS, ge=0, le=86400)
    timeout_seconds: float = Field(wire.GATEWAY_TIMEOUT_SECONDS, gt=0, le=86400)

    def is_open_to(self, agent: Agent) -> bool:
        if self.agents is not None:
            return agent.name in self.agents
        if not agent.personal or agent.owner is None:
            return True
        if agent.owner.role == Role.MEMBER:
            # Anyone who signs in may be a member, and would approve their own agent's calls.
            return self.open_to_members
        return agent.owner.role != Role.AUDITOR


def _masked_url(url: str) -> str:
    """Some servers take their secret in the URL, so only a path of plain words is shown."""
    parts = urlsplit(url)
    if url.startswith(_ENV) or (_PLAIN_PATH.fullmatch(parts.path) and not parts.query):
        return url
    return f"{parts.scheme}://{parts.netloc}/{MASK}"


def masked(upstream: Upstream) -> dict[str, Any]:
    shown = {**upstream.model_dump(exclude_defaults=True), "url": _masked_url(upstream.url)}
    if upstream.headers:
        shown["headers"] = {
            name: value if value.startswith(_ENV) else MASK
            for name, value in upstream.headers.items()
        }
    return shown


def accepted(name: str, given: Upstream, saved: Upstream | None, *, on_host: bool) -> Upstream:
    """What to store, with masked secrets restored.

    A secret or a variable is kept only while it goes where it went before. Otherwise an admin
    who cannot read it could have it sent to a server of their own.
    """
    path = ("upstreams", name)
    if saved and given.url in (saved.url, _masked_url(saved.url)):
        url, kept = saved.url, saved.headers
    else:
        url, kept = given.url, {}
        if problem := _value_problem(url, on_host=on_host) or _url_problem(url):
            raise InvalidField((*path, "url"), problem)
    headers = {}
    for header, value in given.headers.items():
        if header in kept and value in (MASK, kept[header]):
            value = kept[header]
        elif problem := _header_problem(header) or _value_problem(value, on_host=on_host):
            raise InvalidField((*path, "headers", header), problem)
        headers[header] = value
    return given.model_copy(update={"url": url, "headers": headers})


def _value_problem(value: str, *, on_host: bool) -> str | None:
    if MASK in value:
        return "This must be given again, since the destination is new."
    if not re.fullmatch("[!-~]([ -~]*[!-~])?", value):
        return "This is empty or holds a stray character; copy it again."
    if value.startswith(_ENV) and not re.fullmatch(rf"{_ENV}[\w.-]+", value):
        return f"Follow {_ENV} with a variable's name alone: {_ENV}TOKEN."
    if value.startswith(_ENV) and not on_host:
        return f"Only `askhuman configure`, on the host, can set up {_ENV}."
    return None


def _header_problem(header: str) -> str | None:
    if not re.fullmatch(r"[\w-]+", header, re.ASCII):
        return "A header's name has only letters, digits and dashes."
    if header.lower() in _OWN_HEADERS or header.lower().startswith(("mcp-", "content-")):
        return "The gateway sets this header itself."
    return None


def _url_problem(url: str) -> str | None:
    if url.startswith(_ENV):
        return None
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and parts.port != 0 and " " not in url
    except ValueError:
        return "This is not a URL."
    if not is_url or not parts.hostname:
        return "Give the server's whole URL, starting with https://."
    if "@" in parts.netloc:
        return "Put credentials in a header, not before the host."
    if parts.scheme == "http" and not _is_private(parts.hostname):
        return "It must start with https://, except on a private network."
    return None


def _is_private(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return bool(re.fullmatch(r"[a-z][\w-]*", host)) or host.endswith(_PRIVATE_DOMAINS)
    return address.is_private and not address.is_link_local


def destination(upstream: Upstream) -> tuple[str, dict[str, str]]:
    """Its URL and headers, with the host's variables read."""
    headers = {name.lower(): _resolved(value) for name, value in upstream.headers.items()}
    return _resolved(upstream.url), headers


def _resolved(value: str) -> str:
    if not value.startswith(_ENV):
        return value
    if (variable := value.removeprefix(_ENV)) not in os.environ:
        raise Unavailable(f"This server is not set up: the variable {variable} is not set.")
    return os.environ[variable].strip()


def secrets_of(upstream: Upstream) -> list[bytes]:
    """What no agent may see, in each way that the server may quote it. The longest come first."""
    spellings = set()
    for secret in _secrets(*destination(upstream)):
        for text in {secret, unquote(secret), unquote_plus(secret)}:
            if len(text) >= _SHORTEST_SECRET:
                in_json = json.dumps(text)[1:-1]
                spellings |= {text, quote(text), quote(text, safe=""), in_json}
                spellings |= {in_json.translate(escapes) for escapes in _JSON_ESCAPES}
    return sorted((one.encode() for one in spellings), key=len, reverse=True)


def _secrets(url: str, headers: dict[str, str]) -> Iterator[str]:
    parts = urlsplit(url)
    yield from (one for one in parts.path.split("/") if not _PLAIN_PATH.fullmatch(f"/{one}"))
    for parameter in parts.query.split("&"):
        name, _, value = parameter.partition("=")
        yield from _secrets_in(name, value if value.strip("=") else parameter)
    if parts.username is not None:  # it is sent as this header
        pair = unquote(f"{parts.username}:{parts.password or ''}")
        yield from _secrets_in("authorization", f"Basic {b64encode(pair.encode()).decode()}")
    for name, value in headers.items():
        yield from _secrets_in(name, value)


def _secrets_in(name: str, value: str) -> Iterator[str]:
    if _is_plain(value) and not is_secret_name(name):
        return
    scheme, _, credential = value.partition(" ")
    yield credential if scheme.isalpha() and credential and " " not in credential else value
    for label, piece in _PIECE.findall(value):  # a cookie, for one, is quoted without the others
        if is_secret_name(name) or is_secret_name(label) or not _is_plain(piece):
            yield piece
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = b64decode(credential).decode().partition(":")
            yield password if len(password) >= _SHORTEST_SECRET else user


def _is_plain(value: str) -> bool:
    return bool(_PLAIN_VALUE.fullmatch(value.removesuffix(",")))


def read_rows(rows: QuerySet[tables.Upstream]) -> dict[str, Upstream]:
    return {
        row.name: Upstream.model_construct(
            agents=row.agents,
            open_to_members=row.open_to_members,
            hold_seconds=row.hold_seconds,
            timeout_seconds=row.timeout_seconds,
            **json.loads(vault.decrypt(row.secrets)),
        )
        for row in rows
    }


def row(name: str, upstream: Upstream) -> tables.Upstream:
    secrets = vault.encrypt(upstream.model_dump_json(include=_SECRET_FIELDS))
    return tables.Upstream(
        name=name, secrets=secrets, **upstream.model_dump(exclude=_SECRET_FIELDS)
    )
