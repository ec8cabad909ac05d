"""Names that start with `mfa_` or `account_` are the ones that allauth redirects to."""

from allauth.mfa.base import views as second_factor
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as apps
from allauth.mfa.webauthn import views as passkeys
from django.urls import URLPattern, path, reverse_lazy
from django.views.generic import RedirectView

from inbox.pages.account import openid, security
from inbox.pages.account.factors import after_signing_in_again
from inbox.pages.guards import View, signed_in


def _change(route: str, view: View, name: str) -> URLPattern:
    return path(f"account/security/{route}", after_signing_in_again(view), name=name)


_remove_passkey = passkeys.RemoveWebAuthnView.as_view(success_url=reverse_lazy("mfa_index"))
_to_sign_in = RedirectView.as_view(pattern_name="sign_in")

urlpatterns = [
    path("sso/start", openid.start, name="sso_start"),
    path("sso/callback", openid.callback),
    path("second-factor", second_factor.authenticate, name="mfa_authenticate"),
    path("second-factor/lapsed", _to_sign_in, name="account_login"),
    path("passkey", passkeys.login_webauthn, name="mfa_login_webauthn"),
    path("account/security", security.page, name="mfa_index"),
    # It shows them only once, straight after they were made.
    path(
        "account/security/codes",
        signed_in(codes.view_recovery_codes),
        name="mfa_view_recovery_codes",
    ),
    _change("codes/new", codes.generate_recovery_codes, "mfa_generate_recovery_codes"),
    _change("passkeys/new", passkeys.add_webauthn, "mfa_add_webauthn"),
    _change("passkeys/<int:pk>/remove", _remove_passkey, "mfa_remove_webauthn"),
    _change("app/new", apps.activate_totp, "mfa_activate_totp"),
    _change("app/remove", apps.deactivate_totp, "mfa_deactivate_totp"),
    _change("connect", openid.connect, "sso_connect"),
]
