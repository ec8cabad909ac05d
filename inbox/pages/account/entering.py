"""Every way of signing in ends here, so that none goes round a second factor or single sign-on."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.utils import perform_login
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from inbox.models import Person, clock
from inbox.pages.account import browsers
from inbox.services.accounts import people, sessions
from inbox.services.accounts.sessions import Method
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config

# Keys in a session, each with the time at which it lapses.
_SIGNED_IN_AGAIN = "signed_in_again_until"
_USED_LINK = "used_link_until"
_PROOF_SECONDS = {_SIGNED_IN_AGAIN: 5 * 60, _USED_LINK: 15 * 60}


def enter(
    http: HttpRequest, person: Person, method: Method, path: str = "", issuer: str = ""
) -> HttpResponse:
    """Sign them in, once they have given their second factor if they have one."""
    how = {sessions.METHOD: method, sessions.ISSUER: issuer}
    response: HttpResponse = perform_login(
        http, person, redirect_url=local(path), signal_kwargs={"how": how}
    )
    return response


def local(path: str) -> str:
    return path if _is_local(path) else reverse("inbox")


def _is_local(path: str) -> bool:
    return path.startswith("/") and url_has_allowed_host_and_scheme(path, allowed_hosts=None)


def callback_url(http: HttpRequest) -> str:
    """Where an OpenID provider sends people back to."""
    origin = settings.PUBLIC_URL or http.build_absolute_uri("/").rstrip("/")
    return f"{origin}/sso/callback"


def check_method(method: Method) -> None:
    sso = config.current().sso
    if sso and sso.required and method not in (Method.SSO, Method.HOST_LINK):
        raise Forbidden(f"Everyone here signs in with {sso.name}.", code="sso_required")


def has_signed_in_again(http: HttpRequest) -> bool:
    """Whether they have just signed in on purpose to change how they do. A cookie cannot."""
    return _holds(http, _SIGNED_IN_AGAIN)


def may_choose_password(http: HttpRequest) -> bool:
    """Without giving the old one."""
    return _holds(http, _USED_LINK) or _holds(http, _SIGNED_IN_AGAIN)


def _holds(http: HttpRequest, proof: str) -> bool:
    return bool(http.session.get(proof, 0) > clock.now().timestamp())


def _grant(http: HttpRequest, proof: str) -> None:
    http.session[proof] = clock.after(_PROOF_SECONDS[proof]).timestamp()


def spend_proofs(http: HttpRequest) -> None:
    for proof in _PROOF_SECONDS:
        http.session.pop(proof, None)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "too_many_login_attempts": "Too many wrong tries. Try again in 10 minutes.",
    }

    def pre_login(
        self, request: HttpRequest, user: Person, *, signal_kwargs: Any, redirect_url: Any, **_: Any
    ) -> None:
        # Only allauth's own view for passkeys comes here without `enter`.
        how = signal_kwargs["how"] if signal_kwargs else {sessions.METHOD: Method.PASSKEY}
        method = how[sessions.METHOD]
        check_method(method)
        if not user.is_active:
            raise Forbidden(f"{user.email} has been disabled.", code="disabled")
        if user.suspended_at:
            raise Forbidden(people.SUSPENDED, code="disabled")
        is_again = request.user == user
        path = redirect_url or request.POST.get("next", "")
        browsers.before_sign_in(request, user)
        # The old cookie stops working. A passkey's session holds the proof of a second factor.
        if method == Method.PASSKEY and (is_again or request.user.is_anonymous):
            request.session.cycle_key()
            spend_proofs(request)
        else:
            auth.logout(request)
        request.session.update({sessions.ISSUER: "", **how})
        if is_again or path.startswith(f"{reverse('mfa_index')}/"):
            _grant(request, _SIGNED_IN_AGAIN)
        if method in (Method.LINK, Method.HOST_LINK) and path == reverse("account"):
            _grant(request, _USED_LINK)

    def login(self, request: HttpRequest, user: Person) -> None:
        auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
        browsers.after_sign_in(request, user)

    def get_login_stages(self) -> list[str]:
        return ["allauth.mfa.stages.AuthenticateStage"]

    def is_safe_url(self, url: str) -> bool:
        return _is_local(url)

    def get_client_ip(self, request: HttpRequest) -> str:
        """Nothing relies on it: behind a proxy it is shared, or written by the visitor."""
        return "0.0.0.0"

    def add_message(self, *_: Any, **__: Any) -> None:
        """The pages say what happened in their own words."""
