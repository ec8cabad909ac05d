"""Signing in at an OpenID provider. allauth speaks the protocol; `directory.sso` says who came."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import jwt
import requests
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from requests.adapters import HTTPAdapter

from adapters import network
from inbox.models import Person
from inbox.pages.account import entering
from inbox.services.accounts.sessions import Method
from inbox.services.common.errors import Forbidden, NotFound, Refusal
from inbox.services.configuration import config, sso_settings
from inbox.services.configuration.sso_schema import Sso, is_private_channel
from inbox.services.directory import sso

logger = logging.getLogger(__name__)

_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_TOKEN_FAULTS: dict[type, str] = {
    jwt.InvalidIssuerError: "is from another issuer than the one in the settings",
    jwt.InvalidAudienceError: "is for another audience than this service's client id",
    jwt.ExpiredSignatureError: "has expired; check both servers' clocks",
}
_CLIENT_FAULTS = {
    "invalid_client": "The provider refused this service's client id or client secret.",
    "unauthorized_client": "The provider does not let this client use authorization codes.",
    "invalid_grant": "The provider's code has lapsed, or was used. Start again.",
}


class _SystemTrust(HTTPAdapter):
    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, ssl_context=network.new_tls_context(), **options)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy, ssl_context=network.new_tls_context(), **options)


class SocialAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_requests_session(self) -> requests.Session:
        """Trusts the authorities that channels do."""
        session: requests.Session = super().get_requests_session()
        session.mount("https://", _SystemTrust())
        session.max_redirects = 0
        return session


def _fetch(url: str) -> Any:
    with get_adapter().get_requests_session() as session:
        reply = session.get(url)
        reply.raise_for_status()
        return reply.json()


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    """Built from the configuration, so that allauth's provider is loaded only when it is used."""

    def __init__(self, http: HttpRequest, settings: Sso) -> None:
        options = {"oauth_pkce_enabled": True}
        app = SocialApp(
            provider=self.id,
            provider_id=config.version_of(settings.client),  # a sign-in begun elsewhere is void
            client_id=settings.client_id,
            secret=sso_settings.secret_of(settings),
            settings=options,
        )
        super().__init__(http, app=app)
        self.protocol = _Protocol(http, self, settings)
        options["fetch_userinfo"] = "userinfo_endpoint" in self.protocol.openid_config

    def get_oauth2_adapter(self, request: HttpRequest) -> "_Protocol":
        return self.protocol


class _Protocol(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def __init__(self, http: HttpRequest, provider: _Provider, settings: Sso) -> None:
        super().__init__(http, provider.sub_id)
        self._provider, self._issuer = provider, settings.issuer

    def get_provider(self) -> _Provider:
        return self._provider

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return entering.callback_url(request)

    @cached_property
    def openid_config(self) -> dict[str, Any]:
        found: dict[str, Any] = _fetch(
            f"{self._issuer.rstrip('/')}/.well-known/openid-configuration"
        )
        if found["issuer"] != self._issuer:
            raise Forbidden(
                f"The provider says that its issuer is {str(found['issuer'])[:200]}, and the "
                f"settings have {self._issuer}. They must be exactly the same."
            )
        for name in (*_ENDPOINTS, "userinfo_endpoint"):
            if (name in _ENDPOINTS or name in found) and not is_private_channel(found[name]):
                raise Forbidden(f"The provider's {name} does not use HTTPS.")
        return found


@contextmanager
def _naming_faults() -> Iterator[None]:
    try:
        yield
    except OAuth2Error as error:
        if fault := _TOKEN_FAULTS.get(type(error.__cause__)):
            raise Forbidden(f"The provider's ID token {fault}.") from None
        known = (words for code, words in _CLIENT_FAULTS.items() if code in str(error))
        raise Forbidden(next(known, "The provider gave no valid ID token.")) from None
    except jwt.PyJWTError:
        raise Forbidden("The ID token's signature does not match the provider's keys.") from None
    except requests.exceptions.SSLError:
        raise Forbidden("The provider's certificate is not trusted.") from None
    except requests.HTTPError as error:
        reply = error.response
        raise Forbidden(f"{reply.url} answered with status {reply.status_code}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, requests.TooManyRedirects):
        raise Forbidden("The provider's reply is not valid OpenID Connect.") from None
    except requests.RequestException:
        raise Forbidden("The provider cannot be reached.") from None


def _settings() -> Sso:
    if settings := config.current().sso:
        return settings
    raise NotFound("Single sign-on is not set up here.")


def _failed(http: HttpRequest, refusal: Refusal) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", refusal.detail)
    context = {"problem": refusal.detail, "connects": isinstance(refusal, sso.NeedsConnecting)}
    return render(http, "account/sso_failed.html", context, status=403)


@never_cache
@require_GET
def start(http: HttpRequest) -> HttpResponse:
    settings, nonce = _settings(), secrets.token_urlsafe(16)
    try:
        with _naming_faults():
            provider = _Provider(http, settings)
    except Refusal as refusal:
        return _failed(http, refusal)
    # Someone who is signed in is here to prove that it is still them.
    prompt = {"prompt": "login"} if http.user.is_authenticated else {}
    response: HttpResponse = provider.redirect(
        http,
        "login",
        next_url=http.GET.get("next", "")[:2000],
        data=nonce,
        auth_params={"nonce": nonce, **prompt},
        scope=["openid", "profile", "email", *settings.scopes],
    )
    return response


def connect(http: HttpRequest) -> HttpResponse:
    """A page with a link, since the content security policy lets no form lead to the provider."""
    return render(http, "account/sso_connect.html", {"sso": _settings()})


@never_cache
@require_GET
def callback(http: HttpRequest) -> HttpResponse:
    settings = _settings()
    is_proved = entering.has_signed_in_again(http)
    signed_in = http.user if is_proved and isinstance(http.user, Person) else None
    try:
        with _naming_faults():
            identity, path = _complete(http, settings)
        person = sso.arrive(settings, identity, signed_in=signed_in)
    except Refusal as refusal:
        return _failed(http, refusal)
    return entering.enter(http, person, Method.SSO, path, settings.issuer)


def _complete(http: HttpRequest, settings: Sso) -> tuple[sso.Identity, str]:
    provider = _Provider(http, settings)
    protocol, app = provider.protocol, provider.app
    try:
        state = provider.unstash_redirect_state(http, http.GET.get("state", ""))
    except PermissionDenied:
        raise Forbidden("This sign-in has lapsed, or began in another browser.") from None
    if "code" not in http.GET:
        reason = http.GET.get("error_description") or http.GET.get("error") or "no reason given"
        raise Forbidden(f"The provider did not sign you in: {reason[:300]}")
    client = protocol.get_client(http, app)
    tokens = protocol.get_access_token_data(http, app, client, state["pkce_code_verifier"])
    _check_signature(tokens["id_token"], protocol.openid_config["jwks_uri"])
    login = protocol.complete_login(http, app, protocol.parse_token(tokens), response=tokens)
    claims = login.account.extra_data
    if claims["id_token"].get("nonce") != state["data"]:
        raise Forbidden("The provider's ID token is for another sign-in: its nonce differs.")
    if claims["id_token"].get("azp", settings.client_id) != settings.client_id:
        raise Forbidden(f"The provider's ID token {_TOKEN_FAULTS[jwt.InvalidAudienceError]}.")
    identity = sso.identity_of(settings, claims["id_token"], claims.get("userinfo", {}))
    return identity, state.get("next", "")


def _check_signature(id_token: str, keys_url: str) -> None:
    """allauth checks the claims, but relies on TLS in place of the signature."""
    keys = jwt.PyJWKSet.from_dict(_fetch(keys_url)).keys
    key_id = jwt.get_unverified_header(id_token).get("kid")
    key = next((one for one in keys if one.key_id == key_id), keys[0])
    jwt.PyJWS().decode(id_token, key.key, algorithms=[*_ALGORITHMS, "EdDSA"])
