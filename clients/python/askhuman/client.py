"""The async client and its blocking twin."""

from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, Unpack

from askhuman.operations import asking, batches, calls, conversations
from askhuman.operations.coroutines import must_await
from askhuman.operations.gate import FunctionT, Gate, Key
from askhuman.transport import endpoints
from askhuman.transport.endpoints import Mode, PathLike
from askhuman.transport.session import ResponseCallback, Session, Transport
from askhuman.transport.steps import Steps, T
from askhuman.wire import Answer, Message, Question

P = ParamSpec("P")


class Client:
    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        mode: Mode | None = None,
        data_dir: PathLike | None = None,
        config: PathLike | None = None,
        interactive: bool = True,
        retry_seconds: float = 20,
        transport: "Transport | None" = None,
    ) -> None:
        """Remote if a URL or key is given or in the environment, and otherwise embedded.

        `data_dir`, `config` (a routing file) and `interactive` (prompt in this terminal) are for
        embedded mode. `retry_seconds` is how long a call other than a wait rides out an outage.
        """
        endpoint = endpoints.choose(base_url, api_key, mode, data_dir, config, interactive)
        self.session = Session(endpoint, retry_seconds, transport)

    @property
    def mode(self) -> Mode:
        return self.session.endpoint.mode

    def require_approval(
        self,
        question: str | None = None,
        *,
        name: str | None = None,
        editable: bool = False,
        ignore: Collection[str] = (),
        key: Key | None = None,
        replayable: bool = False,
        wait_timeout: float | None = None,
        **fields: Unpack[calls.CommonFields],
    ) -> Callable[[FunctionT], FunctionT]:
        """Decorate a function, sync or async, so that each call runs only as a person approved it.

        The action is `name`, by default the function's, with every argument but those in `ignore`.
        `question` may name arguments, as in `Refund {amount}?`. A call that is not approved raises
        HumanRejected, HumanTimeout, HumanCancelled or AskHumanError, and does not run.

        `key` names a call, as `refund/{order}` or as a function of the same arguments, so that it
        takes up the same request after a restart. With `replayable`, it may then also run again.
        """
        if callable(question):
            raise TypeError("Write @human.require_approval(), with its brackets.")
        return lambda function: Gate(
            self.session,
            function,
            question=question,
            name=name,
            editable=editable,
            ignore=ignore,
            key=key,
            replayable=replayable,
            wait_timeout=wait_timeout,
            fields=fields,
        ).wrapped(function)

    def add_response_callback(self, callback: ResponseCallback) -> None:
        """Call this function, sync or async, with each answer that a wait is about to return."""
        if callback not in self.session.callbacks:
            self.session.callbacks.append(callback)

    def remove_response_callback(self, callback: ResponseCallback) -> None:
        with suppress(ValueError):
            self.session.callbacks.remove(callback)


def _awaitable(
    steps: Callable[Concatenate[Session, P], Steps[T]],
) -> Callable[Concatenate[Client, P], Coroutine[Any, Any, T]]:
    @wraps(steps)
    async def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.session.run_async(steps(self.session, *args, **kwargs))

    return must_await(method)


def _blocking(
    steps: Callable[Concatenate[Session, P], Steps[T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(steps)
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.session.run(steps(self.session, *args, **kwargs))

    return method


class AskHuman(Client):
    """Asks people from async code. One client serves any number of questions at once."""

    ask = _awaitable(asking.ask)
    clarify = _awaitable(asking.clarify)
    decide = _awaitable(asking.decide)
    approve = _awaitable(asking.approve)
    authorize = _awaitable(asking.authorize)
    notify = _awaitable(calls.notify)
    create = _awaitable(calls.create)
    create_batch = _awaitable(batches.create_batch)
    get = _awaitable(calls.get)
    wait = _awaitable(asking.wait)
    outcome = _awaitable(calls.outcome)
    outcomes = _awaitable(batches.outcomes)
    cancel = _awaitable(calls.cancel)
    redeem = _awaitable(calls.redeem)
    list_requests = _awaitable(calls.list_requests)
    recipients = _awaitable(calls.recipients)
    upload = _awaitable(calls.upload)
    transcript = _awaitable(conversations.transcript)
    cancel_conversation = _awaitable(conversations.cancel_conversation)
    next_message = _awaitable(conversations.next_message)
    acknowledge = _awaitable(conversations.acknowledge)
    reply = _awaitable(conversations.reply)
    say = _awaitable(conversations.say)

    async def messages(
        self, *, conversation: str | None = None, wait_timeout: float | None = None
    ) -> AsyncIterator[Message]:
        """What people write, in order. Asking for the next acknowledges the one before."""
        message = None
        while message := await self.next_message(
            after=message, conversation=conversation, wait_timeout=wait_timeout
        ):
            yield message

    async def aclose(self) -> None:
        await self.session.close_async()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class SyncAskHuman(Client):
    """Asks people from blocking code. Threads may share one client."""

    ask = _blocking(asking.ask)
    clarify = _blocking(asking.clarify)
    decide = _blocking(asking.decide)
    approve = _blocking(asking.approve)
    authorize = _blocking(asking.authorize)
    notify = _blocking(calls.notify)
    create = _blocking(calls.create)
    create_batch = _blocking(batches.create_batch)
    get = _blocking(calls.get)
    wait = _blocking(asking.wait)
    outcome = _blocking(calls.outcome)
    outcomes = _blocking(batches.outcomes)
    cancel = _blocking(calls.cancel)
    redeem = _blocking(calls.redeem)
    list_requests = _blocking(calls.list_requests)
    recipients = _blocking(calls.recipients)
    upload = _blocking(calls.upload)
    transcript = _blocking(conversations.transcript)
    cancel_conversation = _blocking(conversations.cancel_conversation)
    next_message = _blocking(conversations.next_message)
    acknowledge = _blocking(conversations.acknowledge)
    reply = _blocking(conversations.reply)
    say = _blocking(conversations.say)

    def messages(
        self, *, conversation: str | None = None, wait_timeout: float | None = None
    ) -> Iterator[Message]:
        """What people write, in order. Asking for the next acknowledges the one before."""
        message = None
        while message := self.next_message(
            after=message, conversation=conversation, wait_timeout=wait_timeout
        ):
            yield message

    def close(self) -> None:
        self.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@must_await
async def ask_human(
    question: str | Question, *, wait_timeout: float | None = None, **fields: Unpack[calls.Fields]
) -> Answer:
    """Ask once, through a client that takes its settings from the environment."""
    async with AskHuman() as human:
        return await human.ask(question, wait_timeout=wait_timeout, **fields)
