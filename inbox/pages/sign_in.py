"""Becoming the first admin, signing in and out, and one's own password."""

from django import forms
from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from adapters import registry
from inbox.pages import sign_in_forms
from inbox.pages.account import browsers, entering
from inbox.pages.guards import SignedInRequest, signed_in
from inbox.runtime import events
from inbox.services.accounts import contacts, people, sessions
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.accounts.sessions import Method
from inbox.services.changing import changes
from inbox.services.common.errors import NotFound
from inbox.services.configuration import config
from inbox.services.delivery import sign_in_links


def _status(form: forms.Form) -> int:
    return 422 if form.errors else 200


@never_cache
def set_up(http: HttpRequest, token: str) -> HttpResponse:
    people.check_setup_token(token)
    form = sign_in_forms.SetupForm(http)
    if form.is_valid():
        given = form.cleaned_data
        entry = PersonEntry(email=given["email"], name=given["name"])
        with changes.applying(entry.email, confirmed=True):
            admin = people.create_first_admin(token, entry, given["password"])
        return entering.enter(http, admin, Method.HOST_LINK)
    return render(http, "account/set_up.html", {"form": form}, status=_status(form))


@never_cache
def sign_in(http: HttpRequest) -> HttpResponse:
    way, next_path = http.GET.get("with"), http.GET.get("next", "")
    sso = config.current().sso
    if sso and sso.required:
        if http.method == "POST":
            entering.check_method(Method.PASSWORD)
        return render(http, "account/sign_in.html", {"sso": sso})
    if way in ("link", "reset"):
        return _send_link(http, "password" if way == "reset" else "sign_in", next_path)
    form = (sign_in_forms.TokenForm if way == "token" else sign_in_forms.PasswordForm)(http)
    if form.is_valid():
        method = Method.TOKEN if way == "token" else Method.PASSWORD
        return entering.enter(http, form.person, method, next_path)
    context = {
        "form": form,
        "sso": sso,
        "by_token": way == "token",
        "can_send": sign_in_links.can_send(),
        "admin_exists": people.admin_exists(),
    }
    return render(http, "account/sign_in.html", context, status=_status(form))


def _send_link(http: HttpRequest, purpose: sign_in_links.Purpose, next_path: str) -> HttpResponse:
    form = sign_in_forms.LinkForm(http)
    if form.is_valid():
        sign_in_links.send(form.cleaned_data["address"], purpose=purpose, next_path=next_path)
    context = {"form": form, "purpose": purpose, "can_send": sign_in_links.can_send()}
    return render(http, "account/send_link.html", context, status=_status(form))


@never_cache
def use_link(http: HttpRequest, token: str) -> HttpResponse:
    """Only a press of the button spends the link, since mail scanners open it first."""
    try:
        link = sign_in_links.check(token)
        method = Method.HOST_LINK if contacts.is_host(link.shown_to) else Method.LINK
        entering.check_method(method)
        if http.method != "POST":
            return render(http, "account/use_link.html", {"link": link})
        link = sign_in_links.spend(token)
    except NotFound as refusal:
        return render(http, "account/use_link.html", {"problem": refusal.detail}, status=404)
    path = link.next_path if link.purpose == "sign_in" else reverse("account")
    return entering.enter(http, link.person, method, path)


@require_POST
def sign_out(http: HttpRequest) -> HttpResponse:
    browsers.stop_notices(http)
    auth.logout(http)
    events.announce("access")
    return redirect("sign_in")


def _settle_address(http: SignedInRequest) -> HttpResponse:
    person, kind, seen = http.user, http.POST["kind"], http.POST.get("value")
    confirms = http.POST.get("do") == "confirm"
    is_known = kind in registry.contact_kinds() or (confirms and kind == "email")
    if not is_known or person.address(kind) != seen:
        messages.error(http, "That address was changed meanwhile, so look at it again.")
    elif confirms:
        contacts.confirm(person, {kind: person.address(kind)}, actor=person.email)
        messages.success(http, f"Confirmed {seen}.")
    else:
        entry = PersonEntry.model_validate({"email": person.email, kind: ""})
        with changes.applying(person.email, confirmed=True):
            people.save(entry, actor=person.email)
        messages.success(http, f"Removed {seen}.")
    return redirect("account")


@signed_in
def account(http: SignedInRequest) -> HttpResponse:
    if http.user.admin_token_id:
        return render(http, "account/account.html")
    if "kind" in http.POST:
        return _settle_address(http)
    sso = config.current().sso
    needs_current = not entering.may_choose_password(http)
    # A stolen session could otherwise set a first password, and sign in again with that.
    has_no_form = bool(sso and sso.required) or (
        needs_current and not http.user.has_usable_password()
    )
    form = (sign_in_forms.ChangePasswordForm if needs_current else sign_in_forms.NewPasswordForm)(
        http
    )
    if has_no_form or not form.is_valid():
        addresses = contacts.described(http.user)
        # On a phone, the focus would scroll past an address that waits to be confirmed.
        form.takes_focus = all(contact.confirmed for _, contact in addresses)
        context: dict[str, object] = {"form": form, "addresses": addresses}
        context |= {"has_no_form": has_no_form, "sso": sso}
        return render(http, "account/account.html", context, status=_status(form))
    old_key = http.session.session_key
    people.set_password(http.user, form.cleaned_data["password"], session_key=old_key)
    auth.update_session_auth_hash(http, http.user)
    sessions.note_new_key(old_key, http.session.session_key)
    entering.spend_proofs(http)
    messages.success(http, "Your password is saved. Any other browser has been signed out.")
    return redirect("inbox")
