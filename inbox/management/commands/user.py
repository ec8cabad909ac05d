from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from adapters import registry
from askhuman.text import visible
from inbox.management import base
from inbox.models import Person, Role
from inbox.services.accounts import people, sessions
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.changing import changes
from inbox.services.common.errors import Conflict, validated
from inbox.services.configuration import config
from inbox.services.delivery import sign_in_links

_USUAL_URL = "http://127.0.0.1:8765"


class Command(base.Command):
    help = "Add, change, list, disable, enable or confirm people. `add` prints an invitation link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        add = verbs.add_parser("add", help="add someone, or give someone known a new link")
        change = verbs.add_parser("set", help="change someone's role, name or addresses")
        for verb in (add, change):
            verb.add_argument("email")
            verb.add_argument("--role", choices=Role.values, help="responder, for someone new")
            verb.add_argument("--name")
            for kind in registry.contact_kinds().values():
                option, hint = f"--{kind.name.replace('_', '-')}", kind.help.replace("%", "%%")
                verb.add_argument(option, dest=f"address:{kind.name}", metavar="TEXT", help=hint)
        verbs.add_parser("list", help="list everyone")
        verbs.add_parser("disable", help="lock someone out").add_argument("email")
        verbs.add_parser("enable", help="let someone in again").add_argument("email")
        reset = verbs.add_parser(
            "reset", help="remove someone's second factors, single sign-on account and sessions"
        )
        reset.add_argument("email")
        confirm = verbs.add_parser("confirm", help="let in those whom a restore suspended")
        whom = confirm.add_mutually_exclusive_group(required=True)
        whom.add_argument("email", nargs="?")
        whom.add_argument("--all", action="store_true")
        confirm.add_argument(
            "--keep-passwords", action="store_true", help="none has been changed since the backup"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        match options["verb"]:
            case "list":
                self._list()
            case "add":
                self._add(_entry(options))
            case "set":
                people.find(options["email"])
                self.stdout.write(f"Saved {self._save(_entry(options)).email}.")
            case "reset":
                person = people.find(options["email"])
                sessions.reset(person, actor=base.os_actor())
                self.stdout.write(f"Reset how {person.email} signs in. Their password is kept.")
            case "confirm":
                self._confirm(options["email"], options["keep_passwords"])
            case verb:
                email = people.find(options["email"]).email
                self._save(PersonEntry(email=email, enabled=verb == "enable"))
                self.stdout.write(f"{verb.capitalize()}d {email}.")

    def _save(self, entry: PersonEntry) -> Person:
        # Locking someone out must work from a script, so the effects are told and not asked.
        with changes.applying(base.os_actor(), confirmed=True) as effects:
            person = people.save(entry, actor=base.os_actor())
        for effect in effects:
            self.stderr.write(visible(effect), str)
        return person

    def _add(self, entry: PersonEntry) -> None:
        """For someone known it makes a new link, which is how a locked-out admin gets back in."""
        with transaction.atomic():
            person = self._save(entry)
            if not person.is_active:
                raise Conflict(f"{person.email} is disabled; run `askhuman user enable` first.")
            if people.confirm(Person.objects.filter(pk=person.pk), actor=base.os_actor()):
                person.refresh_from_db()
            url, channel_id = sign_in_links.invite(person, actor=base.os_actor())
        assert url
        how = f"The service also sends one on {channel_id}" if channel_id else "Pass it on"
        note = f"This link signs {person.email} in as {person.role}, once, within 7 days. {how}."
        if not config.public_url():
            url = _USUAL_URL + url
            note += " The service has not run yet, so its usual address is assumed."
        self.stderr.write(note, str)
        self.stdout.write(url)

    def _confirm(self, email: str | None, keep_passwords: bool) -> None:
        chosen = Person.objects.filter(pk=people.find(email).pk) if email else Person.objects.all()
        count = people.confirm(chosen, actor=base.os_actor(), keep_passwords=keep_passwords)
        self.stdout.write(f"People confirmed: {count}.")
        if count and not keep_passwords:
            self.stdout.write(
                "Their passwords are cleared, and their second factors too. They can have a link "
                "sent from the sign-in page, or `askhuman user add EMAIL` prints one."
            )

    def _list(self) -> None:
        everyone = Person.objects.real().order_by("email")
        width = max((len(person.email) for person in everyone), default=0)
        for person in everyone:
            columns = f"{person.email:{width}}  {person.role:9}  {person.state:9}"
            self.stdout.write(f"{columns}  {visible(person.name)}".rstrip())


def _entry(options: dict[str, Any]) -> PersonEntry:
    given = {name: options[name] for name in ("email", "role", "name")}
    given |= {kind: options[f"address:{kind}"] for kind in registry.contact_kinds()}
    return validated(PersonEntry, {name: one for name, one in given.items() if one is not None})
