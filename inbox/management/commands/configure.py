import json
import os
import shlex
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction
from django.template.defaultfilters import pluralize

from askhuman.text import visible
from inbox.management import base, channel_dialogue, processes, prompts
from inbox.services.changing import changes
from inbox.services.common.errors import Invalid, Refusal, validated
from inbox.services.configuration import config, config_files
from inbox.services.configuration.config_schema import Rule
from inbox.services.configuration.policy import catalog
from inbox.services.delivery import advice


def _read(file: str) -> dict[str, Any]:
    if file == "-":
        return config_files.parse(sys.stdin.buffer.read(config_files.MAX_BYTES + 1), "The input")
    return config_files.read(Path(file))


def _as_text() -> str:
    return json.dumps(config.view(), indent=2, ensure_ascii=False) + "\n"


def _count(items: Any, noun: str) -> str:
    return f"{len(items)} {noun}{pluralize(len(items))}"


def _parts() -> list[str]:
    now = config.view()
    return [
        *(f"the channel {channel['id']}" for channel in now["channels"]),
        *(f"the route {name}" for name in now["routes"]),
        *(f"the rule {rule['name']}" for rule in now["rules"]),
        *(f"{person['email']}'s access" for person in now["people"] if person["enabled"]),
    ]


def _save(given: dict[str, Any], *, confirmed: bool, based_on: str | None = None) -> list[str]:
    """Gives the effects."""
    with changes.applying(base.os_actor(), confirmed=confirmed) as effects:
        config.save(given, actor=base.os_actor(), on_host=True, based_on=based_on)
    return effects


@contextmanager
def _rolled_back() -> Iterator[None]:
    """For finding what a save would do, so that no lock is held while a person decides."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _save_rules(rules: list[Rule], based_on: list[Rule]) -> list[str]:
    actor = base.os_actor()
    with changes.applying(actor, confirmed=True) as effects, config.editing(actor=actor) as draft:
        if draft["rules"] != based_on:
            raise config.Changed
        draft["rules"] = rules
    return effects


def _is_declined(question: str) -> bool:
    """A script, which has no terminal, is not asked."""
    return sys.stdin.isatty() and not prompts.confirm(question, default=False)


def _run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through the shell, as git does, since it may have arguments: `code --wait`.
    if status := subprocess.call(f"{editor} {shlex.quote(str(file))}", shell=True):
        raise CommandError(f"The editor ({editor}) ended with status {status}.")


class Command(base.Command):
    help = "Set up channels, routes, people and rules. With no option, asks for a channel."

    def add_arguments(self, parser: ArgumentParser) -> None:
        way = parser.add_mutually_exclusive_group()
        way.add_argument(
            "--channel",
            choices=channel_dialogue.TYPE_NAMES,
            metavar="TYPE",
            help=f"ask for the settings of one of: {', '.join(channel_dialogue.TYPE_NAMES)}",
        )
        way.add_argument("--show", action="store_true", help="print it, with secrets masked")
        way.add_argument("--edit", action="store_true", help="open it in $EDITOR")
        way.add_argument("--from-file", metavar="FILE", help="replace it; - is standard input")
        way.add_argument(
            "--from-catalog", metavar="FILE", help="make rules of a Teal Agents catalog"
        )
        parser.add_argument("--dry-run", action="store_true", help="check a file, and save nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        file, catalog_file = options["from_file"], options["from_catalog"]
        if options["dry_run"] and file is None and catalog_file is None:
            raise CommandError("--dry-run goes with --from-file or --from-catalog.", returncode=2)
        try:
            if options["show"]:
                self.stdout.write(_as_text())
            elif options["edit"]:
                self._edit()
            elif file is not None:
                self._replace(_read(file), dry_run=options["dry_run"])
            elif catalog_file is not None:
                self._import(validated(catalog.Catalog, _read(catalog_file)), options["dry_run"])
            else:
                self._ask(options["channel"])
        except KeyboardInterrupt:
            raise CommandError("Stopped.", returncode=130) from None
        except EOFError:
            raise CommandError(
                "The questions went unanswered, so nothing was saved. Without a terminal, use "
                "--from-file, or --show to print the configuration."
            ) from None

    def _report(self, verb: str = "Saved") -> None:
        now = config.current()
        counts = (_count(now.channels, "channel"), _count(now.routes, "route"))
        self.stdout.write(f"{verb} {', '.join(counts)} and {_count(now.rules, 'rule')}.")
        self._warn()

    def _warn(self) -> None:
        for warning in advice.on_everything(config.current()):
            self.stderr.write(visible(f"Warning: {warning}"), self.style.WARNING)

    def _say(self, sentences: list[str]) -> None:
        for sentence in sentences:
            self.stdout.write(visible(sentence))

    def _replace(self, given: dict[str, Any], *, dry_run: bool) -> None:
        with _rolled_back():
            before = _parts()
            effects = _save(given, confirmed=True)
            kept = set(_parts())
            if removed := [part for part in before if part not in kept]:
                self._say([f"The file removes {', '.join(removed)}."])
            self._say(effects)
            if dry_run:
                return self._report("This would save")
        if (removed or effects) and _is_declined("Replace the configuration?"):
            return self.stdout.write("Nothing was saved.")
        self._say([effect for effect in _save(given, confirmed=True) if effect not in effects])
        return self._report()

    def _save_edit(self, given: dict[str, Any], based_on: str) -> None:
        try:
            _save(given, confirmed=False, based_on=based_on)
        except changes.NeedsConfirmation as unconfirmed:
            self._say(unconfirmed.effects)
            if _is_declined("Save it?"):
                raise Invalid("The change was not confirmed.") from None
            _save(given, confirmed=True, based_on=based_on)

    def _ask(self, name: str | None) -> None:
        channel_type = channel_dialogue.type_named(name) if name else channel_dialogue.choose_type()
        channel = channel_dialogue.set_up(channel_type)
        self._warn()
        try:
            with suppress(EOFError):
                channel_dialogue.offer_test(channel)
        except Refusal as error:
            raise CommandError(f"{channel.id} is saved, but the test failed. {error}") from None

    def _edit(self) -> None:
        based_on, text = config.version(), _as_text().encode()
        with tempfile.NamedTemporaryFile(prefix="askhuman-", suffix=".json", delete=False) as made:
            made.write(text)
        file = Path(made.name)
        try:
            self._edit_until_saved(file, text, based_on)
        except BaseException:
            if file.exists() and file.read_bytes() != text:
                self.stderr.write(
                    f"Nothing was saved. Your edit is kept in {file}; delete it once you are done. "
                    f"To replace the configuration with it:\n"
                    f"  {processes.program_name()} configure --from-file {file}"
                )
            else:
                file.unlink(missing_ok=True)
            raise
        file.unlink()

    def _edit_until_saved(self, file: Path, original: bytes, based_on: str) -> None:
        while True:
            _run_editor(file)
            try:
                given = config_files.read(file)
                if given == json.loads(original):
                    return self.stdout.write("Nothing was changed.")
                self._save_edit(given, based_on)
                return self._report()
            except Invalid as error:
                if not sys.stdin.isatty():
                    raise
                if not prompts.confirm(f"{error}\nEdit it again?", default=True):
                    raise

    def _import(self, tools: catalog.Catalog, dry_run: bool) -> None:
        before = config.current().rules
        rules = catalog.merged(tools, before)
        unasked = list(catalog.unasked(tools, rules))
        self.stdout.write(f"{len(unasked)} of {_count(tools.tools, 'tool')} would run unasked.")
        for name, rule in unasked:
            is_own = not rule.name.startswith(catalog.PREFIX)
            why = (
                f"by your rule {rule.name}"
                if is_own
                else f"{rule.cost} cost, {rule.data_sensitivity} data"
            )
            self.stdout.write(visible(f"  {name} ({why})"))
        if dropped := {rule.name for rule in before} - {rule.name for rule in rules}:
            names = visible(", ".join(sorted(dropped)))
            self.stdout.write(f"Rules of an earlier catalog would be removed: {names}.")
        with _rolled_back():
            effects = _save_rules(rules, before)
        self._say(effects)
        if dry_run or ((unasked or dropped or effects) and _is_declined("Save the rules?")):
            return self.stdout.write("Nothing was saved.")
        _save_rules(rules, before)
        return self._report()
