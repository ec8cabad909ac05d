"""The forms that let a person in, and set their password."""

from typing import Any

from django import forms
from django.contrib.auth import authenticate, password_validation
from django.http import HttpRequest

from inbox.models import Person
from inbox.services.accounts import keys, people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common.errors import Invalid, Refusal, validated

_MAX_LENGTH = 1000


def _secret(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(
        label=label, widget=widget, strip=False, max_length=_MAX_LENGTH, help_text=help_text
    )


def _address(label: str) -> forms.CharField:
    # Not type=email, which browsers refuse for some addresses that the service knows.
    attributes = {"autocomplete": "username", "inputmode": "email", "autocapitalize": "none"}
    return forms.CharField(label=label, widget=forms.TextInput(attributes), max_length=254)


class _Form(forms.Form):
    takes_focus = True

    def __init__(self, http: HttpRequest) -> None:
        super().__init__(http.POST if http.method == "POST" else None)
        self.http = http

    def visible_fields(self) -> list[forms.BoundField]:
        """With the focus in the first field that is wrong, or else in the first."""
        shown = super().visible_fields()
        first = shown[0] if shown and self.takes_focus else None
        if focused := next((one for one in shown if one.errors), first):
            focused.field.widget.attrs["autofocus"] = True
        return shown


class PasswordForm(_Form):
    email = _address("Email")
    password = _secret("Password", "current-password")
    person: Person

    def clean(self) -> None:
        if self.errors:
            return
        email, password = self.cleaned_data["email"].lower(), self.cleaned_data["password"]
        person = authenticate(self.http, username=email, password=password)
        if person is None:
            raise forms.ValidationError("The email or password is not right.")
        if person.suspended_at:
            raise forms.ValidationError(people.SUSPENDED)
        self.person = person


class TokenForm(_Form):
    token = _secret("Admin token", "off", "Make one on the server with: askhuman token --admin")
    person: Person

    def clean_token(self) -> None:
        try:
            key = keys.authenticate_admin(self.cleaned_data["token"].strip())
        except Refusal as refusal:
            is_agent_key = refusal.status == 403
            detail = "This is an agent's key, which cannot sign in." if is_agent_key else None
            raise forms.ValidationError(detail or refusal.detail) from None
        self.person = people.stand_in_for(key)


class LinkForm(_Form):
    address = _address("Email or phone number")


class NewPasswordForm(_Form):
    password = _secret("New password", "new-password", "At least 10 characters.")
    repeated = _secret("The same again", "new-password")

    def clean_password(self) -> Any:
        password_validation.validate_password(self.cleaned_data["password"])
        return self.cleaned_data["password"]

    def clean_repeated(self) -> None:
        if self.cleaned_data["repeated"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class SetupForm(NewPasswordForm):
    email = _address("Email")
    name = forms.CharField(label="Name (optional)", required=False, max_length=200)
    field_order = ["email", "name"]

    def clean_email(self) -> str:
        try:
            return validated(PersonEntry, {"email": self.cleaned_data["email"]}).email
        except Invalid:
            raise forms.ValidationError("This is not an email address.") from None


class ChangePasswordForm(NewPasswordForm):
    current = _secret("Current password", "current-password")
    field_order = ["current"]

    def clean_current(self) -> None:
        # Through `authenticate`, so that guesses made here are counted too.
        email = self.http.user.get_username()
        if not authenticate(self.http, username=email, password=self.cleaned_data["current"]):
            raise forms.ValidationError("This is not your current password.")
