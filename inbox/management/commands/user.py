from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from askhuman.text import visible
from inbox.management import base
from inbox.models import Person, Role
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common.errors import Conflict, validated
from inbox.services.configuration import config
from inbox.services.delivery import sign_in_links

_USUAL_URL = "http://127.0.0.1:8765"


class Command(base.Command):
    help = "Add, list, disable or enable people. `add` prints an invitation link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=["add", "list", "disable", "enable"])
        parser.add_argument("email", nargs="?")
        parser.add_argument("--role", choices=Role.values, help="responder, for someone new")
        parser.add_argument("--name")

    def handle(self, *args: Any, **options: Any) -> None:
        verb, email = options["verb"], options["email"]
        details = {name: options[name] for name in ("role", "name") if options[name] is not None}
        if (verb == "list") == bool(email) or (details and verb != "add"):
            usage = {"add": " EMAIL [--role ROLE] [--name NAME]", "list": ""}.get(verb, " EMAIL")
            raise CommandError(f"Usage: askhuman user {verb}{usage}", returncode=2)
        if verb == "list":
            self._list()
        elif verb == "add":
            self._add(validated(PersonEntry, {"email": email, **details}))
        else:
            entry = PersonEntry(email=people.find(email).email, enabled=verb == "enable")
            people.save(entry, actor=base.os_actor())
            self.stdout.write(f"{verb.capitalize()}d {entry.email}.")

    @transaction.atomic
    def _add(self, entry: PersonEntry) -> None:
        """For someone known it makes a new link, which is how a locked-out admin gets back in."""
        person = people.save(entry, actor=base.os_actor())
        if not person.is_active:
            raise Conflict(f"{person.email} is disabled; run `askhuman user enable` first.")
        url, channel_id = sign_in_links.invite(person, actor=base.os_actor())
        how = f"It is also being sent on {channel_id}" if channel_id else "Pass it on"
        note = f"This link signs {person.email} in as {person.role}, once, within 7 days. {how}."
        if not config.public_url():
            url = _USUAL_URL + url
            note += " The service has not run yet, so its usual address is assumed."
        self.stderr.write(note, str)
        self.stdout.write(url)

    def _list(self) -> None:
        everyone = Person.objects.real().order_by("email")
        width = max((len(person.email) for person in everyone), default=0)
        for person in everyone:
            state = "enabled" if person.is_active else "disabled"
            line = f"{person.email:{width}}  {person.role:9}  {state:8}  {visible(person.name)}"
            self.stdout.write(line.rstrip())
