"""The settings for single sign-on, by OpenID Connect."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, field_serializer, model_validator

from adapters import network
from askhuman import wire
from askhuman.text import MASK

ENV = "env:"  # before the name of a variable that holds the secret
GOOGLE = "https://accounts.google.com"

RoleName = Literal["admin", "auditor", "responder", "member"]  # the first that applies wins
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), wire.Storable
]
Word = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,200}$")]


def is_private_channel(url: str) -> bool:
    """Whether nobody on the network can read or change what is sent to this URL."""
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and network.is_loopback(parts.hostname or "")
    return is_local or (parts.scheme == "https" and bool(parts.hostname))


def _issuer(url: str) -> str:
    if not is_private_channel(url):
        raise ValueError("an issuer is an https:// URL, or an http:// one on this machine")
    parts = urlsplit(url)
    if "/.well-known/" in url or parts.query or parts.fragment or "@" in parts.netloc:
        raise ValueError("give the issuer alone, with no /.well-known/ path, query or password")
    return url


def _domain(name: str) -> str:
    if "." not in name or any(mark in name for mark in "@*/ "):
        raise ValueError(f"{name!r} is not a domain, such as example.com")
    return name.lower()


class Group(wire.Input):
    teams: list[str] = []
    role: RoleName | None = None


class Sso(wire.Input):
    issuer: Annotated[Text, AfterValidator(_issuer)]
    client_id: Text
    client_secret: Annotated[str, StringConstraints(max_length=2000), wire.Storable] = Field(
        "", repr=False
    )
    name: Text = Field("single sign-on", description='The button says "Sign in with" this.')
    scopes: list[Word] = Field([], description="Besides openid, profile and email.")
    domains: list[Annotated[Text, AfterValidator(_domain)]] = Field(
        [], description="If any are given, only addresses in these domains may sign in."
    )
    groups_claim: Text = "groups"
    groups: dict[Text, Group] = {}
    default_role: Literal["member", "responder", "auditor"] = "member"
    required: bool = Field(False, description="Turns off every other way to sign in.")

    @model_validator(mode="after")
    def _keeps_strangers_out(self) -> Self:
        if self.issuer.rstrip("/") == GOOGLE and not self.domains:
            raise ValueError("anyone can get a Google account, so list your own under domains")
        return self

    @field_serializer("client_secret")
    def _masked(self, secret: str) -> str:
        return MASK if secret and not secret.startswith(ENV) else secret

    @property
    def client(self) -> str:
        """What an operator vouches for when they confirm the provider."""
        return f"{self.issuer} {self.client_id}"
