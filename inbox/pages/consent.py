"""Where a person lets an MCP host act as an agent of their own."""

import re
from urllib.parse import urlencode, urlsplit

from csp.decorators import csp_replace
from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from adapters.network import is_loopback
from inbox.pages.guards import SignedInRequest, not_auditors
from inbox.services.accounts import oauth, owners
from inbox.services.common.errors import Forbidden, Refusal
from inbox.services.configuration import config


class ConsentForm(forms.Form):
    label = forms.CharField(
        label="Name the agent",
        max_length=24,
        help_text="Your address is added to it. Rules and the audit trail use this name.",
    )


def _server_of(ticket: oauth.Ticket) -> str:
    return (ticket.path or "").removeprefix("/mcp").strip("/")


def _destination(ticket: oauth.Ticket) -> str:
    """Who will hold the access. Unlike its name, the app cannot make this up."""
    target = urlsplit(ticket.redirect_uri)
    if target.scheme not in ("http", "https"):
        return f"the app that opens {target.scheme}: links"
    host = target.hostname or ""
    return "a program on this device" if is_loopback(host) else host


def _back_to_host(ticket: oauth.Ticket, **answer: str) -> HttpResponse:
    if ticket.state is not None:
        answer["state"] = ticket.state
    joint = "&" if "?" in ticket.redirect_uri else "?"
    # Not `redirect`, which refuses an app's own scheme.
    return HttpResponse(
        status=303, headers={"Location": ticket.redirect_uri + joint + urlencode(answer)}
    )


@transaction.atomic
def _code(http: SignedInRequest, ticket: oauth.Ticket, label: str) -> str:
    agent, server = owners.personal_agent(http.user, label), _server_of(ticket)
    upstream = config.current().upstreams.get(server)
    if server and not (upstream and upstream.is_open_to(agent)):
        raise Forbidden(
            f"No server named {server} is open to the agent {agent.name}. Ask an admin."
        )
    return oauth.consent(ticket, http.user, agent)


def consent(http: SignedInRequest) -> HttpResponse:
    ticket = oauth.opened(http.GET.get("ticket", ""), "consent")
    if ticket is None:
        return render(http, "account/consent.html", status=410)
    if http.POST.get("do") == "refuse":
        return _back_to_host(ticket, error="access_denied")
    suggested = " ".join(re.findall(r"\w+", ticket.client_name))[:24].strip() or "Assistant"
    form = ConsentForm(http.POST if http.method == "POST" else None, initial={"label": suggested})
    if form.is_valid():
        try:
            return _back_to_host(ticket, code=_code(http, ticket, form.cleaned_data["label"]))
        except Refusal as refusal:
            form.add_error("label", refusal.detail)
    context = {
        "form": form,
        "app": ticket.client_name,
        "destination": _destination(ticket),
        "server": _server_of(ticket),
        "is_for_all": ticket.path is None,
    }
    return render(http, "account/consent.html", context, status=422 if form.errors else 200)


# A browser holds the redirects that follow a form to this directive, and they lead to the host.
_lets_form_leave = csp_replace({"form-action": None})
urlpatterns = [path("consent", _lets_form_leave(not_auditors(consent)), name="consent")]
