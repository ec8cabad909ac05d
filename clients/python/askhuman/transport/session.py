"""The two drivers that perform the protocol's steps, and the state that they share."""

import asyncio
import inspect
import os
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeAlias

from askhuman.errors import AskHumanError
from askhuman.transport.connections import Stack, tls_context
from askhuman.transport.endpoints import Endpoint
from askhuman.transport.steps import Blocking, Call, Effect, Pause, Steps, T, to_json
from askhuman.wire import Answer

if TYPE_CHECKING:
    import httpx

ResponseCallback = Callable[[Answer], object]
Transport: TypeAlias = "httpx.BaseTransport | httpx.AsyncBaseTransport"


class Session:
    """Serves any number of threads and event loops. After `close` it connects again on use."""

    def __init__(
        self, endpoint: Endpoint, retry_seconds: float, transport: "Transport | None" = None
    ) -> None:
        self.endpoint = endpoint
        self.retry_seconds = retry_seconds
        self.callbacks: list[ResponseCallback] = []
        self.warned_of_outage = False
        # By conversation and tool: the request that a person has just sent back, and when.
        self.sent_back: dict[tuple[str | None, str], tuple[str, float]] = {}
        self._transport = transport
        self._forget_connections()

    def _forget_connections(self) -> None:
        self._process = os.getpid()
        self._blocking: Stack[httpx.Client] = Stack()
        self._by_loop: dict[asyncio.AbstractEventLoop, Stack[httpx.AsyncClient]] = {}

    def _check_for_fork(self) -> None:
        # On a socket shared with its parent, a process could read the other's answer.
        if self._process != os.getpid():
            self._forget_connections()

    def run(self, steps: Steps[T]) -> T:
        self._check_for_fork()
        resume: Callable[[Any], Effect] = steps.send
        result = None
        with closing(steps):
            while True:
                try:
                    effect = resume(result)
                except StopIteration as done:
                    return done.value  # type: ignore[no-any-return]
                try:
                    resume, result = steps.send, self._perform(effect)
                except BaseException as error:  # Ctrl-C too, so that a gate can withdraw
                    resume, result = steps.throw, error

    async def run_async(self, steps: Steps[T]) -> T:
        self._check_for_fork()
        resume: Callable[[Any], Effect] = steps.send
        result = None
        with closing(steps):
            while True:
                try:
                    effect = resume(result)
                except StopIteration as done:
                    return done.value  # type: ignore[no-any-return]
                try:
                    resume, result = steps.send, await self._perform_async(effect)
                except (Exception, asyncio.CancelledError) as error:
                    resume, result = steps.throw, error

    def close(self) -> None:
        stack, self._blocking = self._blocking, Stack()
        for client in list(stack.all):
            client.close()
        self.endpoint.close()

    async def close_async(self) -> None:
        stack = self._by_loop.pop(asyncio.get_running_loop(), None)
        self.close()
        for client in list(stack.all) if stack else ():
            await client.aclose()

    def _perform(self, effect: Effect) -> Any:
        if isinstance(effect, Call):
            import httpx

            stack = self._blocking
            client = stack.take(lambda: httpx.Client(**self._options(httpx.HTTPTransport)))
            try:
                return client.send(self._request(effect))
            finally:
                if not stack.keeps(client):
                    client.close()
        if isinstance(effect, Pause):
            return time.sleep(effect.seconds)
        if isinstance(effect, Blocking):
            return effect.work()
        result = effect.function()
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    async def _perform_async(self, effect: Effect) -> Any:
        if isinstance(effect, Call):
            import httpx

            stack = self._stack_of_this_loop()
            client = stack.take(
                lambda: httpx.AsyncClient(**self._options(httpx.AsyncHTTPTransport))
            )
            try:
                return await client.send(self._request(effect))
            finally:
                if not stack.keeps(client):
                    await client.aclose()
        if isinstance(effect, Pause):
            return await asyncio.sleep(effect.seconds)
        if isinstance(effect, Blocking):
            return await asyncio.to_thread(effect.work)
        result = effect.function()
        return await result if inspect.isawaitable(result) else result

    def _stack_of_this_loop(self) -> "Stack[httpx.AsyncClient]":
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            for ended in [one for one in list(self._by_loop) if one.is_closed()]:
                self._by_loop.pop(ended, None)
            self._by_loop[loop] = Stack()
        return self._by_loop[loop]

    def _options(self, new_transport: Callable[..., Transport]) -> dict[str, Any]:
        import httpx

        if self._transport:
            return {"transport": self._transport}
        tls = tls_context(self.endpoint.url.startswith("https:"))
        if self.endpoint.socket:
            return {"transport": new_transport(uds=self.endpoint.socket, verify=tls)}
        # A proxy from the environment cannot reach this machine's loopback, and would see the key.
        is_local = httpx.URL(self.endpoint.url).host in ("localhost", "127.0.0.1", "::1")
        return {"verify": tls, "trust_env": not is_local}

    def _request(self, call: Call) -> "httpx.Request":
        import httpx

        headers = {"User-Agent": b"askhuman-python"}
        if self.endpoint.key:
            headers["Authorization"] = b"Bearer " + _header("The key", self.endpoint.key.strip())
        if call.key is not None:
            headers["Idempotency-Key"] = _header("idempotency_key", call.key)
        if call.body is not None:
            headers["Content-Type"] = b"application/json"
        for name, value in (call.trace or {}).items():
            headers[name] = value.encode()
        return httpx.Request(
            call.method,
            self.endpoint.url + call.path,
            params={name: value for name, value in call.query.items() if value is not None} or None,
            headers=headers,  # type: ignore[arg-type]
            content=None if call.body is None else to_json(call.body),
            # A multipart header cannot carry every name, such as one with a quotation mark.
            data={"name": call.file[0]} if call.file else None,
            files={"file": call.file} if call.file else None,
            extensions={"timeout": httpx.Timeout(call.parks_for + call.patience).as_dict()},
        )


def _header(name: str, value: object) -> bytes:
    text = str(value)
    if not text or not text.isprintable() or text != text.strip():
        raise AskHumanError(f"{name} must be one line of text, with no space at either end.")
    return text.encode()
