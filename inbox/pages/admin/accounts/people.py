"""Settings: people, their roles and contact details, and invitations."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.utils.text import capfirst

from adapters import registry
from adapters.contacts import PHONE
from inbox.models import Contact, Person, Role
from inbox.pages.admin import editing, listing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import choices, contacts, people
from inbox.services.accounts.person_schema import MAX_ADDRESS_LENGTH, PersonEntry
from inbox.services.common.errors import Conflict
from inbox.services.configuration import config_checks
from inbox.services.delivery import sign_in_links

_UNCONFIRMED = "Not confirmed yet. They can confirm it under Your account."


class PersonForm(PartForm):
    email = forms.EmailField(max_length=254)
    name = forms.CharField(label="Name (optional)", max_length=200, required=False)
    role = forms.ChoiceField(
        choices=[
            (one, one.label) for one in (Role.RESPONDER, Role.MEMBER, Role.AUDITOR, Role.ADMIN)
        ],
        initial=Role.RESPONDER,
        widget=forms.RadioSelect(attrs={"class": "options"}),
        help_text="Responders answer what they are asked. Auditors read everything and answer "
        "nothing. Admins see every request, and change these settings.",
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
            is_unconfirmed = (
                person and person.address(kind.name) and not person.is_proved_by(kind.name)
            )
            self.fields[kind.name] = forms.CharField(
                label=capfirst(kind.label),
                help_text=_UNCONFIRMED if is_unconfirmed else kind.help,
                max_length=MAX_ADDRESS_LENGTH,
                required=False,
                widget=forms.TelInput if kind == PHONE else None,
            )

    def address_fields(self) -> list[forms.BoundField]:
        return [self[kind] for kind in registry.contact_kinds()]

    def reach_in_words(self) -> list[str]:
        return choices.in_words(self.person) if self.person else []

    def part(self) -> object:
        return self.person and people.entry_of(people.find(self.person.email)).model_dump()

    def apply(self, draft: Draft, actor: str) -> None:
        names = {*PersonEntry.model_fields, *registry.contact_kinds()}
        given = {name: value for name, value in self.cleaned_data.items() if name in names}
        entry = config_checks.parsed(PersonEntry, given)
        if self.person:
            people.save(entry, actor=actor)
        else:
            people.add(entry, actor=actor)


def _invitation(http: SignedInRequest, person: Person) -> dict[str, Any] | None:
    """The link to pass on, if it may be shown."""
    try:
        url, channel_id = sign_in_links.invite(person, actor=http.user.email)
    except Conflict as refusal:
        messages.error(http, refusal.detail)
        return None
    if url is None:
        sent = f"An invitation is being sent to {person.email} on {channel_id}."
        messages.success(http, f"{sent} It is not shown, since the account has been used.")
        return None
    how = f"They are also being sent one on {channel_id}." if channel_id else "Pass it on yourself."
    return {"email": person.email, "url": url, "hint": f"{how} It works once, within 7 days."}


def _ask_to_confirm(http: SignedInRequest, form: PersonForm) -> None:
    """Tell a person of the unconfirmed addresses that this form has just given them."""
    person = people.find(form.cleaned_data["email"])
    labels = [
        label
        for label, contact in contacts.described(person)
        if not contact.confirmed and contact.value != form.initial.get(contact.kind)
    ]
    if not labels:
        return
    text = f"{person.email} must confirm the new {' and '.join(labels)} under Your account."
    if channel_id := sign_in_links.ask_to_confirm(person, actor=http.user.email):
        text += f" A link to it is being sent on {channel_id}."
    messages.warning(http, f"{text} Until then, answers from there are not verified.")


def people_list(http: SignedInRequest, invitation: dict[str, Any] | None = None) -> HttpResponse:
    found = Person.objects.real().order_by("-is_active", "email").prefetch_related("contacts")
    for word in listing.search_words(http):
        has_address = Q(pk__in=Contact.objects.filter(value__icontains=word).values("person"))
        found = found.filter(
            Q(email__contains=word) | Q(name__icontains=word) | Q(role=word) | has_address
        )
    page = listing.page_of(http, found)
    rows = [(person, contacts.described(person)) for person in page]
    return editing.page(http, "accounts/people", page=page, rows=rows, invitation=invitation)


def new_person(http: SignedInRequest) -> HttpResponse:
    form = PersonForm(editing.posted(http), None)
    email = http.POST.get("email", "")
    done = editing.saved(http, form, email, "settings_people")
    if done and form.cleaned_data["invite"]:
        return people_list(http, _invitation(http, people.find(email)))
    return done or editing.page(http, "accounts/person", form)


def person(http: SignedInRequest, person_id: int) -> HttpResponse:
    found = get_object_or_404(Person.objects.real(), pk=person_id)
    form = PersonForm(editing.posted(http), found)
    if http.POST.get("do") == "invite":
        form.keep_typing()
        if set(form.changed_data) - {"version", "email"}:
            messages.info(http, "Your edits are not saved yet.")
        return editing.page(http, "accounts/person", form, invitation=_invitation(http, found))
    steps_down = found == http.user and http.POST.get("role") != Role.ADMIN
    if done := editing.saved(http, form, found.email, "inbox" if steps_down else "settings_people"):
        _ask_to_confirm(http, form)
    return done or editing.page(http, "accounts/person", form)
