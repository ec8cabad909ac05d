"""One copy, for the whole process, of what could be in an inbox.

However many inboxes are open, a batch of changes is read once and a row is drawn once. Events keep
it prompt. Every few seconds a sweep covers lost events and ends snoozes. It reads what the audit
trail says has changed, and a few of the rest in turn, so its cost does not grow with the inbox.
"""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.template.loader import get_template
from django.urls import reverse, set_script_prefix
from pydantic import BaseModel, Field

from inbox.live import base
from inbox.live.copy import MOST_CHANGES, Copy, Move
from inbox.models import Person
from inbox.runtime import threads, waiting
from inbox.runtime.events import Change
from inbox.services.browsing import folding, rows, timeline, triage
from inbox.services.browsing.entries import tab_of
from inbox.services.browsing.folding import Listed
from inbox.services.browsing.triage import MOST_ROWS, Likeness, Tab, Viewer
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 2.0
_PAUSE_SECONDS = 0.05
# Rest this many times as long as the work took, so that a flood gets a fixed share of the CPU.
_REST_AFTER_STEP, _REST_AFTER_SWEEP = 3, 10


class View(BaseModel):
    """What a browser says that it is showing."""

    list: int = 0  # a new number for each list that it draws by itself
    tab: Tab = "mine"
    rows: int = Field(0, ge=0, le=MOST_ROWS)  # none if it fetches its own, as when filtered
    history: bool = False  # the list is of ended requests, and `tab` does not apply
    request: UUID | None = None


@dataclass(eq=False)
class Watcher:
    """How one open inbox should look now. Its socket sends what differs from last time."""

    socket: base.SignedInSocket
    view: View
    viewer: Viewer | None = None
    drawn_for: View | None = None
    sizes: defaultdict[Tab, folding.Sizes] = field(
        default_factory=lambda: defaultdict(folding.Sizes)
    )
    rows: dict[str, str] = field(default_factory=dict)  # HTML by id, in order
    moves: int = 0  # how often its list has changed
    last_ended: datetime | None = None
    arrivals: int = 0
    stamp: str | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def count(self, tab: Tab | None, likeness: Likeness | None, change: int) -> None:
        if tab:
            self.sizes[tab].add(likeness, change)


class Board:
    def __init__(self) -> None:
        self._watchers: set[Watcher] = set()
        # Kept when the last inbox closes, since every page that a person opens closes one.
        self._copy = Copy()
        self._html: dict[str, str] = {}
        self._hinted: set[str] = set()
        self._sweep_at = 0.0
        self._woken = asyncio.Event()
        self._following: asyncio.Task[None] | None = None

    @contextmanager
    def watching(self, watcher: Watcher) -> Iterator[None]:
        self._watchers.add(watcher)
        self._following = self._following or asyncio.create_task(self._follow())
        self.wake()
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def wake(self) -> None:
        self._woken.set()

    def _hear(self, changes: list[Change]) -> None:
        for topic, subject in changes:
            if topic in ("changed", "ended") and len(self._hinted) < MOST_CHANGES:
                self._hinted.add(subject)
            if topic == "access":
                self._sweep_at = 0.0
            if topic in ("changed", "ended", "presence", "access"):
                self.wake()

    async def _follow(self) -> None:
        with waiting.room.listening(self._hear):
            while self._watchers:
                self._woken.clear()
                started = time.monotonic()
                await self._try_step(list(self._watchers))
                rest = _REST_AFTER_STEP * (time.monotonic() - started)
                await asyncio.sleep(min(max(_PAUSE_SECONDS, rest), _SWEEP_SECONDS))
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._sweep_at - time.monotonic()):
                        await self._woken.wait()
        self._html, self._following = {}, None

    async def _try_step(self, watchers: list[Watcher]) -> None:
        try:
            await self._step(watchers)
        except Exception as error:
            if not isinstance(error, DatabaseFailure):
                logger.exception("The open inboxes could not be brought up to date.")
            for watcher in watchers:
                watcher.viewer = None  # which has everything swept and counted afresh
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _step(self, watchers: list[Watcher]) -> None:
        views = [watcher.view for watcher in watchers]
        moves = await self._read_moves(watchers)
        shown = {view.request for view in views if view.request}
        configuration, stamps = await threads.pages.run(_surroundings, shown)
        await self._follow_histories([one for one in watchers if one.view.history])
        # After the reading, so that nothing newer than a sign-out is sent.
        await base.recheck()
        orders: dict[Watcher, list[Listed]] = {}
        for watcher, view in zip(watchers, views, strict=True):
            viewer = Viewer.of(watcher.socket.person, configuration)
            if self._count(watcher, viewer, view, moves) or view is not watcher.drawn_for:
                orders[watcher] = self._listed(watcher, viewer, view)
        await self._draw({one for order in orders.values() for one in order})
        for watcher, view in zip(watchers, views, strict=True):
            if watcher in orders:
                watcher.rows = {
                    one.id: self._html[one.id] for one in orders[watcher] if one.id in self._html
                }
            watcher.drawn_for = view
            watcher.stamp = _stamp_for(watcher.viewer, stamps.get(str(view.request)))
            watcher.changed.set()

    def _listed(self, watcher: Watcher, viewer: Viewer, view: View) -> list[Listed]:
        sizes, opened = watcher.sizes[view.tab], self._copy.get(str(view.request))
        count = sizes.rows
        if opened and tab_of(viewer, opened) == view.tab:
            count += sizes.folds(opened.likeness)
        listed = folding.fold(
            self._copy.ordered,
            sizes,
            view.tab,
            str(view.request),
            lambda entry: tab_of(viewer, entry) == view.tab,
        )
        return list(islice(listed, min(view.rows, count)))

    async def _follow_histories(self, watchers: list[Watcher]) -> None:
        """What a rule decides is never an entry, so a history is followed by a query of its own."""
        if not watchers:
            return
        people = {watcher.socket.person for watcher in watchers}
        latest = await threads.pages.run(_last_ended, people)
        for watcher in watchers:
            if (moment := latest[watcher.socket.person]) and moment != watcher.last_ended:
                watcher.last_ended = moment
                watcher.moves += 1

    async def _read_moves(self, watchers: list[Watcher]) -> list[Move]:
        started = time.monotonic()
        hinted, self._hinted = self._hinted, set()
        # A newcomer's snoozes and votes have not been read yet.
        has_newcomer = any(one.viewer is None for one in watchers)
        has_dropped_hints = len(hinted) >= MOST_CHANGES
        is_sweep = started >= self._sweep_at or has_newcomer or has_dropped_hints
        if not is_sweep and not hinted:
            return []
        people = {watcher.socket.person.pk for watcher in watchers}
        read = self._copy.sweep if is_sweep else self._copy.update
        moves = await threads.pages.run(read, people, hinted)
        if is_sweep:
            shown = {one for watcher in watchers for one in watcher.rows}
            self._html = {one: html for one, html in self._html.items() if one in shown}
            rest = _REST_AFTER_SWEEP * (time.monotonic() - started)
            self._sweep_at = time.monotonic() + max(_SWEEP_SECONDS, rest)
        return moves

    def _count(self, watcher: Watcher, viewer: Viewer, view: View, moves: list[Move]) -> bool:
        """Bring a watcher's counts up to date. Says whether the tab that it shows has changed."""
        if viewer != watcher.viewer:
            watcher.viewer = viewer
            watcher.sizes.clear()
            found = Counter((tab_of(viewer, one), one.likeness) for one in self._copy.ordered)
            for (tab, likeness), count in found.items():
                watcher.count(tab, likeness, count)
            watcher.moves += 1
            return True
        touched = False
        for before, after in moves:
            left, entered = tab_of(viewer, before), tab_of(viewer, after)
            was_like, is_like = (one.likeness if one else None for one in (before, after))
            if (left, was_like) != (entered, is_like):
                watcher.count(left, was_like, -1)
                watcher.count(entered, is_like, 1)
                watcher.arrivals += entered == "mine" and left != "mine"
                touched = touched or view.tab in (left, entered)
        if touched and not view.history:
            watcher.moves += 1
        return touched

    async def _draw(self, listed: set[Listed]) -> None:
        if missing := [one for one in listed if one.id not in self._html]:
            self._html |= await threads.pages.run(_drawn, missing)


def _surroundings(shown: set[UUID]) -> tuple[Config, dict[str, timeline.Stamp]]:
    return config.current(), timeline.stamps(shown)


def _last_ended(people: set[Person]) -> dict[Person, datetime | None]:
    return {person: triage.last_ended(person) for person in people}


def _stamp_for(viewer: Viewer | None, stamp: timeline.Stamp | None) -> str | None:
    if viewer and stamp and viewer.reader.may_see(stamp.audience):
        return stamp.value
    return None


def _drawn(listed: list[Listed]) -> dict[str, str]:
    set_script_prefix(settings.FORCE_SCRIPT_NAME or "/")
    template, under = get_template("inbox/rows.html"), reverse("inbox") + "requests/"
    return {row.id: template.render({"rows": [row], "under": under}) for row in rows.folded(listed)}


board = Board()
