"""Who may open a page. Visitors are sent to sign in; the wrong role gets a 403 page."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import add_never_cache_headers

from inbox.models import Person, Role
from inbox.services.common.errors import Forbidden

View = Callable[..., HttpResponseBase]


class SignedInRequest(HttpRequest):
    user: Person


def _for_roles(*roles: Role, refusal: str = "") -> Callable[[View], View]:
    def guard(view: View) -> View:
        @wraps(view)
        def guarded(http: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not isinstance(http.user, Person):
                return redirect_to_login(http.get_full_path())
            if http.user.role not in roles:
                raise Forbidden(refusal)
            response = view(http, *args, **kwargs)
            if "Cache-Control" not in response:
                add_never_cache_headers(response)
            return response

        return guarded

    return guard


signed_in = _for_roles(*Role)
admins_only = _for_roles(Role.ADMIN, refusal="This page is for admins.")
admins_and_auditors = _for_roles(
    Role.ADMIN, Role.AUDITOR, refusal="This page is for admins and auditors."
)
not_auditors = _for_roles(
    Role.ADMIN,
    Role.RESPONDER,
    Role.MEMBER,
    refusal="Auditors can read requests but not act on them.",
)
