"""Connects the SDK's handlers, which check each OAuth message, to what the service stores."""

import re
from contextlib import suppress

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl

from adapters.network import is_loopback
from askhuman import wire
from inbox.runtime import threads
from inbox.services.accounts import oauth
from inbox.services.common.errors import Unauthorized

ENDPOINT = re.compile(rf"/mcp(/{wire.UPSTREAM_NAME})?")
_UNSAFE_SCHEMES = ("about", "blob", "data", "file", "ftp", "javascript", "vbscript", "ws", "wss")
_LONGEST_REGISTRATION = 8000


def _is_safe(redirect: AnyUrl) -> bool:
    """HTTPS, this machine, or an app's own scheme."""
    if redirect.scheme == "http" and not is_loopback((redirect.host or "").strip("[]")):
        return False
    return redirect.scheme not in _UNSAFE_SCHEMES and redirect.fragment is None


class _Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        return (requested_scope or "").split()[:20]  # no scope limits or widens anything here

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        # A program on the person's machine listens on whichever port is free (RFC 8252).
        if redirect_uri and redirect_uri.scheme == "http":
            known = map(_without_port, self.redirect_uris or ())
            if _without_port(redirect_uri) in known:
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def _without_port(url: AnyUrl) -> tuple[str | None, ...]:
    return url.scheme, url.username, url.host, url.path, url.query, url.fragment


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    def __init__(self, public_url: str) -> None:
        self._public_url = public_url

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        registration = await threads.pages.run(oauth.registration_of, client_id)
        return _Client.model_validate_json(registration) if registration else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        if not all(map(_is_safe, client_info.redirect_uris or ())):
            advice = "Redirect to https://, to loopback, or to the app's own scheme."
            raise RegistrationError("invalid_redirect_uri", advice)
        registration = client_info.model_dump_json(exclude_none=True)
        if len(registration) > _LONGEST_REGISTRATION:
            raise RegistrationError("invalid_client_metadata", "The registration is too long.")
        await threads.pages.run(oauth.register, client_info.client_id, registration)

    async def authorize(
        self, client: OAuthClientInformationFull, params: AuthorizationParams
    ) -> str:
        ticket = oauth.Ticket(
            client_id=client.client_id,
            client_name=(client.client_name or "")[:80],
            path=self._path_of(params.resource),
            scopes=params.scopes or [],
            redirect_uri=str(params.redirect_uri),
            names_redirect_uri=params.redirect_uri_provided_explicitly,
            code_challenge=params.code_challenge,
            state=params.state,
        )
        sealed = await threads.pages.run(ticket.sealed, "consent")
        return f"{self._public_url}/consent?ticket={sealed}"

    def _path_of(self, resource: str | None) -> str | None:
        """Hosts of the first protocol revisions name no resource."""
        if not resource:
            return None
        path = resource.rstrip("/").removeprefix(self._public_url)
        if not ENDPOINT.fullmatch(path):
            raise AuthorizeError("invalid_target", f"Name {self._public_url}/mcp, or a gateway.")
        return path

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        ticket = await threads.pages.run(oauth.opened, authorization_code, "code")
        if ticket is None:
            return None
        return AuthorizationCode(
            code=authorization_code,
            scopes=ticket.scopes,
            expires_at=ticket.expires_at,
            client_id=ticket.client_id,
            code_challenge=ticket.code_challenge,
            redirect_uri=AnyUrl(ticket.redirect_uri),
            redirect_uri_provided_explicitly=ticket.names_redirect_uri,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await _renewed(authorization_code.code, "code")

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> RefreshToken | None:
        ticket = await threads.pages.run(oauth.opened, refresh_token, "refresh")
        if ticket is None:
            return None
        return RefreshToken(token=refresh_token, client_id=ticket.client_id, scopes=ticket.scopes)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await _renewed(refresh_token.token, "refresh")

    async def load_access_token(self, token: str) -> AccessToken | None:
        """For revoking only. `caller.mcp_agent` checks the tokens that calls carry."""
        ticket = await threads.pages.run(oauth.opened, token, "access")
        if ticket is None:
            return None
        return AccessToken(token=token, client_id=ticket.client_id, scopes=ticket.scopes)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        use: oauth.Use = "access" if isinstance(token, AccessToken) else "refresh"
        if ticket := await threads.pages.run(oauth.opened, token.token, use):
            with suppress(Unauthorized):  # it is dead already
                await threads.pages.run(oauth.revoke, ticket)


async def _renewed(token: str, use: oauth.Use) -> OAuthToken:
    ticket = await threads.pages.run(oauth.opened, token, use)
    detail = "This has expired."
    if ticket is not None:
        try:
            access, refresh = await threads.pages.run(oauth.renew, ticket)
        except Unauthorized as refusal:
            detail = refusal.detail
        else:
            seconds = oauth.LIFETIMES["access"]
            return OAuthToken(access_token=access, refresh_token=refresh, expires_in=seconds)
    raise TokenError("invalid_grant", detail)
