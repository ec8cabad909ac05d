"""What `doctor` looks at. No check changes anything, or sends a message to anyone."""

import socket
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import redis
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from adapters import http
from adapters.base import DeliveryError
from adapters.network import is_loopback
from inbox.models import Delivery, Device, Person, Request, clock
from inbox.models.sql import driver
from inbox.services.accounts import keys, people
from inbox.services.common import outages, vault
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Channel
from inbox.services.delivery import advice, channels
from inbox.services.lifecycle import faults
from inbox.services.operations import health, installation

_PATIENCE_SECONDS = 5
_LATE_SECONDS = 120


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem", "skipped"]
    subject: str
    text: str


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def everything() -> Iterator[Finding]:
    yield (database := _database())
    yield _broker()
    has_data = database.level == "ok"
    if not settings.REDIS_URL:
        yield _engine()
    elif has_data:
        yield _workers()
    else:
        yield Finding("skipped", "Worker", "Workers report to the database.")
    if warning := health.few_open_files():
        yield Finding("warning", "Open files", warning)
    yield _public_url(config.public_url() if has_data else settings.PUBLIC_URL)
    if has_data:
        yield from _stored()
    else:
        yield Finding("skipped", "Channels", "They are kept in the database.")


def _database() -> Finding:
    is_file = connection.vendor == "sqlite"
    where = f"SQLite in {settings.DATA_DIR.database}" if is_file else "PostgreSQL"
    if is_file and not settings.DATA_DIR.database.exists():
        text = f"There is none in {settings.DATA_DIR.path}. Run `askhuman serve`, or set "
        return Finding("problem", "Database", text + "ASKHUMAN_DATA_DIR to where it is.")
    try:
        driver.check_writable()
        if not health.has_disk_space():
            return Finding("problem", "Database", f"{where} can store nothing: its disk is full.")
        if installation.needs_migrating():
            text = f"{where} is not set up for this version. Run `askhuman init`."
            return Finding("problem", "Database", text)
        vault.data_key()
    except DatabaseError as error:
        is_full = outages.describe(error) == outages.DISK_IS_FULL
        reason = "its disk is full" if is_full else _first_line(error)
        return Finding("problem", "Database", f"{where} cannot be used: {reason}.")
    except vault.WrongSecretKey as error:
        return Finding("problem", "Database", str(error))
    return Finding("ok", "Database", f"{where} is up to date, and the secret key matches.")


def _broker() -> Finding:
    if not settings.REDIS_URL:
        return Finding("ok", "Broker", "None is needed, since one process does everything.")
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=_PATIENCE_SECONDS) as client:
            client.set("askhuman.never-set", "", xx=True)  # a write that changes nothing
    except redis.ReadOnlyError:
        return Finding("problem", "Broker", "Redis is a read-only replica. Use the primary.")
    except redis.OutOfMemoryError:
        return Finding("problem", "Broker", "Redis is full, and takes no tasks.")
    except (redis.RedisError, ValueError) as error:
        return Finding("problem", "Broker", f"Redis cannot be used: {_first_line(error)}.")
    return Finding("ok", "Broker", "Redis answers.")


def _workers() -> Finding:
    deadline = time.monotonic() + _PATIENCE_SECONDS  # one may be starting
    while not health.has_worker():
        if time.monotonic() > deadline:
            return Finding("problem", "Worker", health.NO_WORKER)
        time.sleep(0.2)
    return Finding("ok", "Worker", "A worker is running.")


def _engine() -> Finding:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(_PATIENCE_SECONDS)
        if probe.connect_ex(str(settings.DATA_DIR.socket)) == 0:
            return Finding("ok", "Worker", "The service is running, and does its own sending.")
    text = "The service is not running on this data directory. Run `askhuman serve`."
    return Finding("problem", "Worker", text)


def _public_url(url: str) -> Finding:
    if not url:
        text = "ASKHUMAN_PUBLIC_URL is not set, and where the service listens is not known."
        return Finding("skipped", "Public URL", text)
    try:
        reply = http.call("GET", f"{url}/health")
    except DeliveryError as error:
        reason = error.detail.strip().partition("\n")[0] or error.summary
        return Finding("problem", "Public URL", f"{url} cannot be reached: {reason.rstrip('.')}.")
    if reply.status != 200 or reply.data != {"status": "ok"}:
        text = f"{url}/health gives HTTP {reply.status}, and not AskHuman's reply."
        return Finding("problem", "Public URL", f"{text} Check the URL and the proxy.")
    if url.startswith("http:") and not is_loopback(urlsplit(url).hostname or ""):
        text = f"{url} answers, but links and passwords travel unencrypted. Use HTTPS."
        return Finding("warning", "Public URL", text)
    return Finding("ok", "Public URL", f"{url} answers.")


def _stored() -> Iterator[Finding]:
    configuration = config.current()
    yield from (Finding("warning", "Links", one) for one in advice.on_links(configuration.channels))
    sending = [one for one in configuration.channels if one.type not in BUILT_IN_TYPES]
    yield from map(_channel, sending)
    if configuration.push_channel.enabled and Device.objects.exists():
        yield _push()
    elif not sending:
        yield Finding("ok", "Channels", "None is set up, so requests show only in the inbox.")
    yield from (Finding("warning", "Routes", one) for one in advice.on_routes(configuration))
    yield from (Finding("warning", "Teams", one) for one in advice.on_teams(configuration))
    if late := Delivery.objects.filter(due_at__lt=clock.after(-_LATE_SECONDS)).count():
        yield Finding("warning", "Outbox", f"Messages that are minutes overdue: {late:,}.")
    yield from requests()
    yield from accounts()


def _push() -> Finding:
    count, failing = Device.objects.count(), Device.objects.exclude(error="")
    if one := failing.first():
        text = f"The last notice failed on {failing.count():,} of {count:,} devices. {one.error}"
        return Finding("warning", "Push", text)
    return Finding("ok", "Push", f"Devices with notifications on: {count:,}.")


def requests() -> Iterator[Finding]:
    for request_id, error in faults.damaged().items():
        text = f"{request_id} is damaged ({error}), so its timers fail. The log has more."
        yield Finding("problem", "Requests", text)
    if count := Request.objects.open().filter(unanswerable=True).count():
        text = f"Open, with too few people who can answer: {count:,}. Hand them to someone."
        yield Finding("warning", "Requests", text)


def accounts() -> Iterator[Finding]:
    if count := keys.suspended().count():
        text = f"Suspended since a restore: {count:,}. Run `askhuman token confirm`."
        yield Finding("problem", "Keys", text)
    if count := Person.objects.filter(is_active=True, suspended_at__isnull=False).count():
        text = f"Suspended since a restore: {count:,}. Run `askhuman user confirm`."
        yield Finding("problem", "People", text)
    if not people.admin_exists():
        text = "There is no admin. Run `askhuman user add EMAIL --role admin`."
        yield Finding("warning", "People", text)


def _channel(channel: Channel) -> Finding:
    subject = f"Channel {channel.id}"
    if not channel.enabled:
        return Finding("skipped", subject, "It is switched off.")
    try:
        channel_settings.adapter_for(channel)
    except DeliveryError as error:
        return Finding("problem", subject, channels.in_words(error))
    state = channels.health(channel)
    if state.problem:
        return Finding("problem", subject, state.problem)
    if state.listening is False:
        return Finding("warning", subject, "Nothing is listening for its direct replies.")
    if state.last_success_at:
        return Finding(
            "ok", subject, f"It last sent at {state.last_success_at:%Y-%m-%d %H:%M} UTC."
        )
    return Finding("ok", subject, "Its settings are valid. It has sent nothing yet.")
