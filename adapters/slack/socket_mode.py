"""Runs Slack's own Socket Mode client for a listener that is written with threads.

It is the client that is built on `websockets`. The default one takes half a minute, at full load,
to notice a connection that was cut.
"""

import asyncio
import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.socket_mode.websockets import SocketModeClient
from websockets.exceptions import WebSocketException

from adapters import network
from adapters.base import DeliveryError
from adapters.slack.api import Client

Acknowledge = Callable[..., None]  # may be given a payload
Handler = Callable[[dict[str, Any], Acknowledge], None]

_CHECK_SECONDS = 0.1
# The library would log people's replies, and the socket's secret URL.
_silent = logging.Logger("slack_sdk", logging.CRITICAL)


class _Socket(SocketModeClient):
    def __init__(self, client: Client, app_token: str, handle: Handler) -> None:
        # It still changes sockets when Slack asks. Losing one is for the service to report.
        super().__init__(app_token, logger=_silent, auto_reconnect_enabled=False)
        self._client = client
        self._handle = handle
        self._handlers = ThreadPoolExecutor(8, "slack")
        self._loop = asyncio.get_running_loop()
        self.socket_mode_request_listeners.append(self._on_request)

    async def issue_new_wss_url(self) -> str:
        opened = await asyncio.to_thread(
            self._client.apps_connections_open, app_token=self.app_token
        )
        return str(opened["url"])

    async def _on_request(self, _: object, request: SocketModeRequest) -> None:
        self._handlers.submit(self._handle, request.payload, partial(self._acknowledge, request))

    def _acknowledge(
        self, request: SocketModeRequest, payload: dict[str, Any] | None = None
    ) -> None:
        sending = self.send_socket_mode_response(SocketModeResponse(request.envelope_id, payload))
        try:
            asyncio.run_coroutine_threadsafe(sending, self._loop)
        except RuntimeError:  # the connection has ended meanwhile
            sending.close()

    async def serve(self, on_connected: Callable[[], None], is_running: Callable[[], bool]) -> None:
        try:
            await self.connect()  # type: ignore[no-untyped-call]
            await asyncio.to_thread(on_connected)
            while is_running():
                if not await self.is_connected():
                    raise DeliveryError("The connection to Slack was lost.")
                await asyncio.sleep(_CHECK_SECONDS)
        except (WebSocketException, OSError) as error:
            detail = type(error).__name__  # its text may hold the socket's secret URL
            raise DeliveryError("Slack's socket could not be opened.", detail=detail) from None
        finally:
            self._handlers.shutdown(wait=False)
            with suppress(WebSocketException):
                await self.close()  # type: ignore[no-untyped-call]


def run(
    client: Client,
    app_token: str,
    *,
    handle: Handler,
    on_connected: Callable[[], None],
    is_running: Callable[[], bool],
) -> None:
    """Hand each payload to a thread, while running. Raises DeliveryError if the socket is lost."""
    if proxy := network.proxy_for(client.base_url):
        # The client takes no proxy, and `websockets` reads this variable but not ALL_PROXY.
        os.environ.setdefault("wss_proxy", proxy)

    async def serve() -> None:
        await _Socket(client, app_token, handle).serve(on_connected, is_running)

    asyncio.run(serve())
