"""Settings: single sign-on."""

import shlex
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict

from inbox.models import Role
from inbox.pages.account import entering
from inbox.pages.admin import editing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.configuration import config, sso_settings
from inbox.services.configuration.sso_schema import Sso
from inbox.services.directory import sso

_PROVIDER_FIELDS = ("issuer", "client_id", "client_secret", "name", "scopes", "domains")
_ROW_FIELDS = ("group", "teams", "role")
_EMPTY_ROWS = 2


class _WordsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return str(super().clean(value)).replace(",", " ").split()


class SsoForm(PartForm):
    path = ("sso",)

    issuer = forms.CharField(label="Issuer URL", help_text="Such as https://example.okta.com")
    client_id = forms.CharField(label="Client id")
    client_secret = forms.CharField(
        required=False, widget=forms.PasswordInput({"autocomplete": "off"}, render_value=True)
    )
    name = forms.CharField(required=False, help_text="The button says “Sign in with” this.")
    scopes = _WordsField(
        label="More scopes", required=False, help_text="Some providers need the scope groups."
    )
    domains = _WordsField(
        required=False, help_text="Only addresses in these may sign in. Empty allows any."
    )
    groups_claim = forms.CharField(label="Claim that lists groups", initial="groups")
    default_role = forms.ChoiceField(
        label="Role if no group gives one",
        choices=[(role.value, role.label) for role in (Role.MEMBER, Role.RESPONDER, Role.AUDITOR)],
    )
    required = forms.BooleanField(
        label="Require single sign-on",
        required=False,
        help_text="Turns off passwords, sign-in links, passkeys by themselves and token sign-in, "
        "and ends every session that was made by those. Personal agents and connected apps go on "
        "working until their owner is disabled. On the server, askhuman user add EMAIL "
        "still prints a link that works.",
    )

    def __init__(self, data: QueryDict | None) -> None:
        initial = self.part() or {}
        groups = initial.get("groups", {})
        for number, (name, group) in enumerate(groups.items()):
            row = {"group": name, **group}
            initial |= {f"{field}-{number}": row[field] for field in _ROW_FIELDS}
        super().__init__(data, initial)
        posted_rows = sum(key.startswith("group-") for key in data or ())
        self._numbers = range(posted_rows or len(groups) + _EMPTY_ROWS)
        for number in self._numbers:
            self.fields[f"group-{number}"] = forms.CharField(label="Group", required=False)
            self.fields[f"teams-{number}"] = _WordsField(label="Teams", required=False)
            self.fields[f"role-{number}"] = forms.ChoiceField(
                label="Role", required=False, choices=[("", "None"), *Role.choices]
            )

    def provider_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _PROVIDER_FIELDS]

    def rows(self) -> list[list[forms.BoundField]]:
        return [[self[f"{field}-{number}"] for field in _ROW_FIELDS] for number in self._numbers]

    def part(self) -> dict[str, Any] | None:
        saved = config.current().sso
        return saved.model_dump() if saved else None

    def clean(self) -> None:
        self._groups: dict[str, Any] = {}
        for number in self._numbers:
            name, teams, role = (self.cleaned_data.get(f"{one}-{number}") for one in _ROW_FIELDS)
            if name in self._groups:
                self.add_error(f"group-{number}", "This group is in an earlier row too.")
            elif name:
                self._groups[name] = {"teams": teams, "role": role or None}
                if unknown := [one for one in teams or () if one not in config.current().teams]:
                    self.add_error(f"teams-{number}", f"No team is named {unknown[0]}.")

    def apply(self, draft: Draft, actor: str) -> None:
        given = {name: self.cleaned_data.get(name) for name in Sso.model_fields}
        draft["sso"] = {name: one for name, one in given.items() if one} | {"groups": self._groups}

    def remove(self, draft: Draft) -> None:
        draft["sso"] = None


def page(http: SignedInRequest) -> HttpResponse:
    form = SsoForm(editing.posted(http))
    if done := editing.saved(http, form, "single sign-on", "settings_sso"):
        return done
    context: dict[str, Any] = {"callback_url": entering.callback_url(http)}
    if saved := config.current().sso:
        context |= {
            "sso": saved,
            "is_connected": http.user.admin_token_id or sso.is_connected(saved, http.user),
            "is_confirmed": sso_settings.is_confirmed(saved),
            "confirm_command": f"askhuman sso confirm {shlex.quote(saved.issuer)}",
        }
    return editing.page(http, "accounts/sso", form, **context)
