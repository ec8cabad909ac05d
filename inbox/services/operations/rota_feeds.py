"""Reads the calendar feeds of rotas. `changes.follow_the_clock` then moves the open requests."""

import hashlib
import json
import logging
import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction

from adapters import calendars, http
from adapters.base import DeliveryError
from askhuman import wire
from inbox.models import Installation, Person, RotaFeed, clock
from inbox.runtime import threads
from inbox.services.configuration import config, storage
from inbox.services.configuration.team_schema import FEED_VARIABLE, checked_feed_url

logger = logging.getLogger(__name__)

EVERY_SECONDS = 300
_AHEAD = timedelta(days=90)  # and so for how long the last good feed can hold
_MOST_UNMATCHED = 5
_free = threading.BoundedSemaphore(4)

# Where Opsgenie, PagerDuty and GoAlert put the name in a title. The last is a title of one's own.
_NAME_IN_TITLE = (
    re.compile(r"(.+?)(?: \(user\))? is on[ -]call\b.*"),
    re.compile(r"on[ -]call ?[-:] (.+?)(?: - .*)?"),
    re.compile(r"(.+?):? (?:- )?on[ -]call\b.*"),
    re.compile(r"(.+)"),
)


@dataclass(frozen=True)
class _Job:
    team: str
    url: str
    timezone: str
    names: dict[str, str]  # of the members, by their addresses
    digest: str  # of the last good reading


def start_due() -> None:
    """A slow feed must not hold up the timers, so each is read on a thread of its own."""
    due = RotaFeed.objects.filter(due_at__lte=clock.now())
    for team in due.order_by("due_at").values_list("pk", flat=True)[:8]:
        if not _free.acquire(blocking=False):
            return
        job = None
        try:
            # Of the workers that saw it due, one changes the row.
            if due.filter(pk=team).update(due_at=clock.after(EVERY_SECONDS)):
                job = _job_for(team)
        finally:
            if job is None:
                _free.release()
        if job:
            _in_background(partial(_refresh, job))


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="rota-feed", daemon=True).start()


def _job_for(name: str) -> _Job | None:
    team = config.current().teams.get(name)
    if not (team and team.rota and team.rota.feed):
        return None
    members = Person.objects.filter(memberships__team=name).order_by("email")
    digest = RotaFeed.objects.filter(pk=name).values_list("digest", flat=True).first() or ""
    names = dict(members.values_list("email", "name"))
    return _Job(name, team.rota.feed, team.rota.timezone, names, digest)


def _refresh(job: _Job) -> None:
    try:
        try:
            found = {**_read(job), "error": "", "read_at": clock.now()}
        except calendars.Unreadable as problem:
            found = {"error": wire.storable(str(problem))}
        threads.background.call(_store, job, found)
    except Exception:
        logger.exception("The feed of the team %s could not be read.", job.team)
    finally:
        _free.release()


def _read(job: _Job) -> dict[str, Any]:
    """The columns of its row that have changed."""
    text, now = _download(job.url), clock.now()
    # Some tools stamp each event with the time of the download.
    stable = re.sub(r"(?m)^DTSTAMP.*", "", text)
    inputs = json.dumps([stable, job.timezone, job.names, str(now.date())])
    digest = hashlib.sha256(inputs.encode()).hexdigest()
    if digest == job.digest:
        return {}
    shifts, unmatched = set(), set()
    by_name = _addresses_by_name(job.names)
    for event in calendars.events(text, job.timezone, now - timedelta(days=2), now + _AHEAD):
        people = _people_of(event, job.names, by_name)
        shifts |= {(event.start, event.end, email) for email in people}
        if not people and event.end > now.timestamp():
            unmatched.add(wire.storable(", ".join(event.attendees) or event.title)[:100])
    return {
        "digest": digest,
        "shifts": [list(one) for one in sorted(shifts)],
        "unmatched": [one or "(no title)" for one in sorted(unmatched)[:_MOST_UNMATCHED]],
    }


def _download(url: str) -> str:
    """No error quotes the URL or the reply, which may repeat it."""
    if url.startswith(FEED_VARIABLE):
        variable = url.removeprefix(FEED_VARIABLE)
        try:
            url = checked_feed_url(os.environ.get(variable, ""))
        except ValueError:
            raise calendars.Unreadable(f"The variable {variable} holds no feed's URL.") from None
    try:
        reply = http.call("GET", url)
    except DeliveryError as error:
        raise calendars.Unreadable(error.summary) from None
    if 300 <= reply.status < 400:
        raise calendars.Unreadable("Its URL redirects; give the one that it leads to.")
    if not reply.is_success:
        raise calendars.Unreadable(f"The provider answered with HTTP {reply.status}.")
    if len(reply.text.encode()) > http.MAX_REPLY_BYTES:
        raise calendars.Unreadable(f"It is over the limit of {http.MAX_REPLY_BYTES >> 20} MB.")
    return reply.text


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _addresses_by_name(names: dict[str, str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for email, name in names.items():
        for key in {email, _plain(name)} - {""}:
            found.setdefault(key, []).append(email)
    return found


def _people_of(
    event: calendars.Event, names: dict[str, str], by_name: dict[str, list[str]]
) -> list[str]:
    """Its attendees or else, if only one member has it, the whole name in its title."""
    if members := [email for email in event.attendees if email in names]:
        return members
    for pattern in _NAME_IN_TITLE:
        named = pattern.fullmatch(_plain(event.title))
        if named and len(members := by_name.get(named[1], [])) == 1:
            return members
    return []


@transaction.atomic
def _store(job: _Job, found: dict[str, Any]) -> None:
    Installation.objects.select_for_update().get()
    team = config.current().teams.get(job.team)
    if not (team and team.rota and team.rota.feed == job.url):
        return  # it was changed while it was being read
    feed = RotaFeed.objects.get(pk=job.team)
    RotaFeed.objects.filter(pk=job.team).update(**found)
    if found.get("shifts", feed.shifts) != feed.shifts:
        storage.mark_team_changed(job.team)
