"""One's own second factors, single sign-on and sessions."""

from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from inbox.pages.account import browsers
from inbox.pages.guards import SignedInRequest, signed_in
from inbox.services.accounts import passkeys, sessions
from inbox.services.configuration import config
from inbox.services.directory import sso


@signed_in
def page(http: SignedInRequest) -> HttpResponse:
    person, theirs = http.user, sessions.of(http.user)
    if http.method == "POST":
        others = (one for one in theirs if one.key != http.session.session_key)
        chosen = [one.id for one in others if http.POST.get("end") in ("others", str(one.id))]
        count = sessions.end(person, chosen, actor=person.email)
        messages.success(http, f"Ended {count} session{pluralize(count)}.")
        return redirect("mfa_index")
    factors = {one.type: one for one in Authenticator.objects.filter(user=person)}
    codes = factors.get(Authenticator.Type.RECOVERY_CODES)
    provider = config.current().sso
    context = {
        "passkeys": passkeys.of(person),
        "app": factors.get(Authenticator.Type.TOTP),
        "has_factor": bool(factors),
        "codes_left": len(codes.wrap().get_unused_codes()) if codes else 0,
        "sso": provider,
        "is_connected": provider and sso.is_connected(provider, person),
        "sessions": [
            (one, browsers.name(one.user_agent), one.key == http.session.session_key)
            for one in theirs
        ],
    }
    return render(http, "account/security.html", context)
