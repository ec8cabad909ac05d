import os
import signal
import threading
import time
from argparse import ArgumentParser
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import Error as DatabaseFailure
from django.db import transaction
from django.db.models import Q

from adapters import registry
from adapters.replies import Listens, TurnsRepliesOn
from askhuman import engine_state
from askhuman.engine_state import EngineState
from inbox.management import base, engine
from inbox.models import Delivery, clock
from inbox.runtime import threads
from inbox.services.changing import changes
from inbox.services.common.errors import Invalid
from inbox.services.configuration import channel_settings, config, config_files

_CHECK_SECONDS = 0.1
_LINGER_SECONDS = 2  # so that one command after another finds the engine running
_FLUSH_SECONDS = 6  # how long unsent notices may keep it
_STOP_SECONDS = 3


class Command(base.Command):
    help = "The engine of embedded mode. Clients start it, and it ends after the last of them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--config", type=Path, help="a routing file to apply first")

    def handle(self, *args: Any, **options: Any) -> None:
        data_dir = settings.DATA_DIR
        # One that was told to stop may still be on its way out.
        held = engine_state.hold(data_dir.engine_lock, seconds=_STOP_SECONDS)
        if held is None or engine_state.is_served(data_dir):
            raise CommandError("Another engine is running.", returncode=engine_state.NOT_NEEDED)
        settings.EMBEDDED = True
        # It has no pages, and loading them would hold up the first prompt.
        settings.ROOT_URLCONF = "inbox.api.embedded"
        settings.MIDDLEWARE = ["inbox.web.ApiMiddleware"]
        with closing(held):
            state = _configure(options["config"])
            watcher = threading.Thread(target=_stop_when_done, name="lifetime", daemon=True)
            engine.run([], state, on_ready=watcher.start)


@transaction.atomic
def _configure(file: Path | None) -> EngineState:
    if file:
        with changes.applying(base.os_actor(), confirmed=True):
            config.save(config_files.read(file), actor=base.os_actor(), on_host=True)
    for channel in config.current().channels:
        if channel_settings.is_usable(channel) and not channel_settings.listens(channel):
            types = [
                " with ".join([name, *one.settings_model.marked(TurnsRepliesOn)])
                for name, one in registry.available().items()
                if issubclass(one, Listens)
            ]
            raise Invalid(
                f"The channel {channel.id} ({channel.type}) needs a page or an address to answer "
                "at, and embedded mode has none. Run `askhuman serve`, or use "
                f"{' or '.join(types)}."
            )
    if file is None:
        return engine.new_state()
    digest = engine_state.file_digest(file)
    return EngineState(config_digest=digest, config_version=config.version())


def _stop_when_done() -> None:
    _keeps_clients_out = None  # until this process has gone; they then start another
    with suppress(OSError):  # the data directory was removed
        _keeps_clients_out = _until_unneeded()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_SECONDS)
    os._exit(0)  # safe: an unfinished send is repeated when its lease lapses


def _until_unneeded() -> IO[bytes] | None:
    """Returns when `serve` wants the data directory or, with their lock, when clients have left."""
    data_dir, needed_at = settings.DATA_DIR, time.monotonic()
    while not engine_state.is_served(data_dir):
        idle = time.monotonic() - needed_at
        if (held := engine_state.hold(data_dir.clients_lock)) is None:
            needed_at = time.monotonic()
        elif idle > _FLUSH_SECONDS or (idle > _LINGER_SECONDS and not _is_sending()):
            return held
        else:
            held.close()
        time.sleep(_CHECK_SECONDS)
    return None


def _is_sending() -> bool:
    with suppress(DatabaseFailure):
        owed = Delivery.objects.filter(due_at__isnull=False)
        return threads.background.call(
            owed.filter(Q(due_at__lte=clock.now()) | Q(status="sending")).exists
        )
    return False
