"""The commands of agents and scripts."""

import inspect
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from askhuman import wire
from askhuman.cli import shared
from askhuman.cli.shared import RequestId, Text, agent_client, full_id, json_object, print_request
from askhuman.errors import AskHumanError
from askhuman.operations import calls
from askhuman.operations.asker import Asker
from askhuman.terminal import display
from askhuman.transport.endpoints import variable
from askhuman.transport.exchange import deadline_in
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps

_EXIT_CODES = {"answered": 0, "notified": 0, "expired": 4, "cancelled": 5, "pending": 6}
_REJECTED = 3

Wait = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", min=0, help="Stop waiting after this long, with exit code 6."),
]
ActionName = Annotated[Text, typer.Option(metavar="NAME", help="The action to be approved.")]
Arguments = Annotated[Text, typer.Option(metavar="JSON", help="The action's arguments.")]
Command = Callable[..., None]


def _common_fields(
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    context: Annotated[Text, typer.Option(help="Markdown, or - for standard input.")] = None,
    recipient: Annotated[Text, typer.Option(help="A route's alias.")] = None,
    requested_by: Annotated[
        Text, typer.Option(metavar="EMAIL", help="The person whom you work for.")
    ] = None,
    urgency: Annotated[wire.Urgency | None, typer.Option()] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="When it expires; a day by default.")
    ] = None,
    follows: Annotated[
        Text, typer.Option(metavar="ID", help="The request that it revises.")
    ] = None,
    conversation: Annotated[Text, typer.Option(help="Your name for this run.")] = None,
    attach: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="May be repeated."),
    ] = None,
    metadata: Annotated[Text, typer.Option(metavar="JSON", help="Returned untouched.")] = None,
    callback_url: Annotated[Text, typer.Option(help="Where to post the outcome.")] = None,
    idempotency_key: Annotated[
        Text, typer.Option(help="Repeat it to get the same request.")
    ] = None,
    action: ActionName = None,
    arguments: Arguments = None,
) -> dict[str, Any]:
    if arguments is not None and action is None:
        raise typer.BadParameter("it needs --action.", param_hint="--arguments")
    bound = {"name": action, "arguments": json_object(arguments, "--arguments") or {}}
    return {
        "question": question,
        "context": context and shared.text_or_stdin(context),
        "recipient": recipient,
        "requested_by": requested_by,
        "urgency": urgency,
        "timeout_seconds": timeout,
        "conversation": conversation,
        "follows": follows,
        "attachments": attach,
        "metadata": json_object(metadata, "--metadata"),
        "callback_url": callback_url,
        "idempotency_key": idempotency_key,
        **({} if action is None else {"kind": "approval", "action": bound}),
    }


def _open_fields(
    kind: Annotated[
        wire.Kind | None, typer.Option(metavar="KIND", help="Such as decision.")
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A choice; may be repeated.")
    ] = None,
    allow_other: Annotated[bool, typer.Option("--allow-other", help="Or any answer.")] = False,
    form: Annotated[Text, typer.Option(metavar="JSON", help="A JSON Schema to fill in.")] = None,
) -> dict[str, Any]:
    schema = json_object(form, "--form")
    return {"kind": kind, "options": option, "allow_other": allow_other, "form": schema}


def _with_fields(*readers: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command the readers' options, and pass it what they make as `fields`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            fields: dict[str, Any] = {}
            for read in readers:
                made = read(
                    **{name: given.pop(name) for name in inspect.signature(read).parameters}
                )
                fields |= {name: value for name, value in made.items() if value is not None}
            command(fields=fields, **given)

        parameters = [
            one.replace(kind=one.KEYWORD_ONLY)
            for function in (*readers, command)
            for one in inspect.signature(function).parameters.values()
            if one.name != "fields"
        ]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {one.name: one.annotation for one in parameters}
        return with_options

    return decorate


@_with_fields(_common_fields, _open_fields)
def ask(invocation: typer.Context, fields: dict[str, Any], wait: Wait = None) -> None:
    """Ask a person, and wait for the answer."""
    human = agent_client(invocation)
    _finish(human.session.run(_watched(human.session, human.create(**fields), wait)))


@_with_fields(_common_fields)
def approve(invocation: typer.Context, fields: dict[str, Any], wait: Wait = None) -> None:
    """Exit with 0 only if a person approves, as in: askhuman approve "Deploy?" && ./deploy"""
    session = agent_client(invocation).session

    asker = Asker(session)

    def gate() -> Steps[wire.Request]:
        request = yield from _watched(session, (yield from asker.ask(fields)), wait)
        if request.action and request.response and request.response.approved:
            action = request.action
            return (yield from calls.redeem(session, request.id, action.name, action.arguments))
        return request

    for name in ("SIGTERM", "SIGHUP"):
        # One that is ignored, as under nohup, stays ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    fields["kind"] = "approval"
    _finish(session.run(asker.withdrawing_on_failure(gate())))


@_with_fields(_common_fields, _open_fields)
def create(invocation: typer.Context, fields: dict[str, Any]) -> None:
    """Ask, without waiting."""
    print_request(agent_client(invocation).create(**fields))


def get(invocation: typer.Context, request_id: RequestId) -> None:
    """Show a request as it stands."""
    if variable("ADMIN_KEY") and not variable("API_KEY"):
        request = shared.any_request(shared.person_client(invocation), request_id)
    else:
        human = agent_client(invocation)
        request = human.get(full_id(human, request_id))
    print_request(request, whole=True)


def wait(invocation: typer.Context, request_id: RequestId, wait: Wait = None) -> None:
    """Wait for the answer to an earlier request."""
    human, deadline = agent_client(invocation), deadline_in(wait)
    session = human.session
    request_id = full_id(human, request_id, deadline=deadline)
    request = session.run(calls.fetch(session, request_id, deadline))
    _finish(session.run(_watched(session, request, max(0, deadline - time.monotonic()))))


def cancel(
    invocation: typer.Context,
    request_id: RequestId,
    reason: Annotated[str, typer.Option(help="Shown to the person.")] = "",
) -> None:
    """Withdraw a request."""
    human = agent_client(invocation)
    print_request(human.cancel(full_id(human, request_id), reason=reason))


def redeem(
    invocation: typer.Context,
    request_id: RequestId,
    action: Annotated[str, typer.Option(metavar="NAME")],
    arguments: Arguments = None,
) -> None:
    """Spend an approval on the action that is about to run. It succeeds once."""
    given, human = json_object(arguments, "--arguments"), agent_client(invocation)
    print_request(human.redeem(full_id(human, request_id), action, given))


def _watched(session: Session, request: wire.Request, seconds: float | None) -> Steps[wire.Request]:
    if request.status != "pending" or not session.endpoint.has_inbox:
        return (yield from calls.outcome(session, request, wait_timeout=seconds))
    with _spinner(request):
        return (yield from calls.outcome(session, request, wait_timeout=seconds))


@contextmanager
def _spinner(request: wire.Request) -> Iterator[None]:
    if not sys.stderr.isatty():
        print(f"Waiting for an answer to {request.id}.", file=sys.stderr, flush=True)
        yield
        return
    from rich.console import Console  # slow to load
    from rich.live import Live
    from rich.spinner import Spinner

    dots = Spinner("dots")

    def draw() -> Spinner:
        dots.update(text=f"Waiting for an answer to {request.id[:8]}, {display.time_left(request)}")
        return dots

    with Live(get_renderable=draw, console=Console(stderr=True), transient=True):
        yield


def _finish(request: wire.Request) -> None:
    print_request(request)
    if request.status not in _EXIT_CODES:
        raise AskHumanError(
            f"The request has the unknown status {request.status}; upgrade the client."
        )
    is_rejected = request.revoked_at or (request.response is not None and not request.response)
    raise typer.Exit(_REJECTED if is_rejected else _EXIT_CODES[request.status])


def register(app: typer.Typer) -> None:
    for command in (ask, approve, create, get, wait, cancel, redeem):
        app.command(rich_help_panel=shared.AGENTS)(command)
