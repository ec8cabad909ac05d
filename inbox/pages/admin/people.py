"""Settings: people, their roles and contact details, and invitations."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.utils.text import capfirst

from adapters import registry
from adapters.contacts import PHONE
from inbox.models import Person, Role
from inbox.pages.admin import editing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import MAX_ADDRESS_LENGTH, PersonEntry
from inbox.services.common.errors import validated
from inbox.services.delivery import sign_in_links


class PersonForm(PartForm):
    email = forms.EmailField(max_length=254)
    name = forms.CharField(label="Name (optional)", max_length=200, required=False)
    role = forms.ChoiceField(
        choices=[(one, one.label) for one in (Role.RESPONDER, Role.AUDITOR, Role.ADMIN)],
        initial=Role.RESPONDER,
        widget=forms.RadioSelect(attrs={"class": "options"}),
        help_text="Responders answer what they are asked. Auditors read everything and answer "
        "nothing. Admins can answer anything, and change these settings.",
    )
    enabled = forms.BooleanField(
        required=False,
        help_text="Someone who is disabled is signed out, and their links and chat replies stop "
        "working. Their history is kept.",
    )
    invite = forms.BooleanField(
        label="Invite them to the inbox",
        required=False,
        initial=True,
        help_text="Without that, they can still answer through the personal links in notices.",
    )

    def __init__(self, data: QueryDict | None, person: Person | None) -> None:
        self.person = person
        super().__init__(data, people.entry_of(person).model_dump() if person else {})
        self.fields["email"].disabled = person is not None
        del self.fields["invite" if person else "enabled"]
        for kind in registry.contact_kinds().values():
            self.fields[kind.name] = forms.CharField(
                label=capfirst(kind.label),
                help_text=kind.help,
                max_length=MAX_ADDRESS_LENGTH,
                required=False,
                widget=forms.TelInput if kind == PHONE else None,
            )

    def address_fields(self) -> list[forms.BoundField]:
        return [self[kind] for kind in registry.contact_kinds()]

    def part(self) -> object:
        return self.person and people.entry_of(people.find(self.person.email)).model_dump()

    def apply(self, draft: Draft, actor: str) -> None:
        names = {*PersonEntry.model_fields, *registry.contact_kinds()}
        given = {name: value for name, value in self.cleaned_data.items() if name in names}
        (people.save if self.person else people.add)(validated(PersonEntry, given), actor=actor)


def _invitation(http: SignedInRequest, person: Person) -> dict[str, Any]:
    url, channel_id = sign_in_links.invite(person, actor=http.user.email)
    how = f"It is being sent on {channel_id}." if channel_id else "Pass it on yourself."
    return {"email": person.email, "url": url, "hint": f"{how} It works once, within 7 days."}


def people_list(http: SignedInRequest, invitation: dict[str, Any] | None = None) -> HttpResponse:
    everyone = Person.objects.real().order_by("-is_active", "email")
    return editing.page(http, "people", people=everyone, invitation=invitation)


def new_person(http: SignedInRequest) -> HttpResponse:
    form = PersonForm(editing.posted(http), None)
    email = http.POST.get("email", "")
    done = editing.saved(http, form, email, "settings_people")
    if done and form.cleaned_data["invite"]:
        return people_list(http, _invitation(http, people.find(email)))
    return done or editing.page(http, "person", form)


def person(http: SignedInRequest, person_id: int) -> HttpResponse:
    found = get_object_or_404(Person.objects.real(), pk=person_id)
    if http.POST.get("do") == "invite" and found.is_active:
        invitation = _invitation(http, found)
        return editing.page(http, "person", PersonForm(None, found), invitation=invitation)
    form = PersonForm(editing.posted(http), found)
    steps_down = found == http.user and http.POST.get("role") != Role.ADMIN
    done = editing.saved(http, form, found.email, "inbox" if steps_down else "settings_people")
    return done or editing.page(http, "person", form)
