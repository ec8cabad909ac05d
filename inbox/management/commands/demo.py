import secrets
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from inbox.management import base, engine, webserver
from inbox.management.demo import filling
from inbox.models import Person
from inbox.services.accounts import keys
from inbox.services.configuration import config
from inbox.services.delivery import sign_in_links
from inbox.services.operations import installation


class Command(base.Command):
    help = "Serve sample requests from a scratch data directory, which is deleted afterwards."
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8766)

    def handle(self, *args: Any, **options: Any) -> None:
        # manage.py makes the scratch directory, since settings are read before any command runs.
        if not settings.DATA_DIR.path.name.startswith("askhuman-demo-"):
            raise CommandError("Run this as `askhuman demo`, which keeps it off your real data.")
        sockets = webserver.listen(options["host"], options["port"], 1)
        installation.prepare()
        config.set_listening_url(webserver.url_of(sockets[0]))
        greeting = _greeting(filling.fill())

        def greet() -> None:
            self.stdout.write(greeting)
            self.stdout.flush()

        with engine.taken_over():
            engine.run(sockets, engine.new_state(config.public_url()), on_ready=greet)


def _greeting(admin: Person) -> str:
    password, url = secrets.token_hex(8), config.public_url()
    admin.set_password(password)
    admin.save(update_fields=["password"])
    key = keys.issue(keys.DEFAULT_AGENT, actor="demo")
    return (
        f"The demo is running on {url}. Ctrl-C stops it and deletes its data.\n\n"
        f"  1. Open the inbox (this link works once):\n       {sign_in_links.make(admin)}\n"
        f"     Later, sign in as {admin.email} with the password {password}\n"
        "  2. Ask something of your own, and watch it arrive:\n"
        f'       curl {url}/v1/requests -H "Authorization: Bearer {key}" \\\n'
        """         -d '{"question": "Deploy to production?", "kind": "approval"}'\n"""
    )
