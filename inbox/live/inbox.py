"""The socket behind an open inbox."""

import asyncio
import json
from contextlib import suppress
from typing import Any, get_args

from pydantic import ValidationError

from inbox.live.base import SignedInSocket
from inbox.live.board import View, Watcher, board
from inbox.services.browsing.triage import Tab

# A browser that hears nothing for much longer than this takes the line to be dead.
_HEARTBEAT_SECONDS = 10
_BAD_MESSAGE = 4422


class InboxSocket(SignedInSocket):
    """The browser sends its `View`, and again when that changes. It is sent what has changed of:

    - `list`, the view's, so that it can tell news of a list that it no longer shows;
    - `counts`, of rows in each tab, and `arrivals`, which rises with each request that comes to it;
    - `order`, the ids of its rows, with `rows`, the HTML of those that it has not been sent;
    - `moves`, which rises whenever its list changes, if it fetches its own rows;
    - `stamp`, which changes with the request that it has open.
    """

    def __init__(self) -> None:
        super().__init__()
        self._watcher = Watcher(self, View())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            self._watcher.view = View.model_validate_json(text_data or "")
        except ValidationError:
            await self.disconnect(_BAD_MESSAGE)
            await self.close(_BAD_MESSAGE)
        board.wake()

    async def serve(self) -> None:
        watcher = self._watcher
        sent: dict[str, Any] = {}
        loop = asyncio.get_running_loop()
        sent_at = 0.0
        # The board sets `changed` after every step. A slow browser skips to the latest state.
        with board.watching(watcher), suppress(OSError):
            while await watcher.changed.wait():
                watcher.changed.clear()
                state = _state(watcher)
                news = _news(state, sent, watcher.rows)
                if news or loop.time() - sent_at > _HEARTBEAT_SECONDS:
                    sent, sent_at = state, loop.time()
                    await self.send(json.dumps(news))


def _state(watcher: Watcher) -> dict[str, Any]:
    view = watcher.drawn_for
    assert view
    return {
        "counts": {tab: watcher.sizes[tab].rows for tab in get_args(Tab)},
        "arrivals": watcher.arrivals,
        "list": view.list,
        "stamp": [str(view.request), watcher.stamp],
        **({"order": list(watcher.rows)} if view.rows else {"moves": watcher.moves}),
    }


def _news(state: dict[str, Any], sent: dict[str, Any], rows: dict[str, str]) -> dict[str, Any]:
    if state["list"] != sent.get("list"):
        sent = {}
    news = {name: value for name, value in state.items() if value != sent.get(name)}
    if "order" in news:
        had = set(sent.get("order", ()))
        news["rows"] = {one: html for one, html in rows.items() if one not in had}
    return news
