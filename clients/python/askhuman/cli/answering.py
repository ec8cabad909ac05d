"""The commands of people who answer from a terminal."""

import os
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from askhuman import forms, wire
from askhuman.cli import shared
from askhuman.cli.shared import RequestId, Text, json_object, person_client
from askhuman.errors import AskHumanError
from askhuman.host import os_user
from askhuman.operations import calls
from askhuman.terminal import dialogue, display
from askhuman.transport.endpoints import Answerer
from askhuman.transport.exchange import send
from askhuman.transport.steps import Call

Shown = Literal["pending", "answered", "expired", "cancelled", "notified", "all"]


def inbox(
    invocation: typer.Context,
    status: Annotated[Shown, typer.Option(metavar="STATUS", help="Or all.")] = "pending",
    search: Annotated[Text, typer.Option(help="Words in the question, context or answer.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=200)] = 50,
    cursor: Annotated[Text, typer.Option(help="Go on from an earlier page.")] = None,
) -> None:
    """List the requests that wait for an answer."""
    session = person_client(invocation).session
    query = {"status": "" if status == "all" else status, "q": search, "limit": limit}
    call = Call("GET", shared.EVERY_REQUEST, query={**query, "cursor": cursor})
    page = session.run(send(session, call, wire.RequestPage))
    if shared.is_piped():
        return shared.print_json(page)
    if not page.items:
        return print("Nothing is waiting." if status == "pending" else "There are none.")
    _print_table(page.items)
    return print(f"For more, add --cursor={page.next_cursor}") if page.next_cursor else None


def _print_table(requests: Sequence[wire.Request]) -> None:
    from rich.console import Console  # slow to load
    from rich.table import Table

    table = Table("ID", "Agent", "Kind", "State", "Question", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for one in requests:
        state = display.time_left(one) if one.status == "pending" else one.status
        question = display.one_line(one.question, 200)
        table.add_row(one.id[:8], display.one_line(one.agent, 24), one.kind, state, question)
    Console(markup=False, emoji=False, highlight=False).print(table)


def answer(
    invocation: typer.Context,
    request_id: RequestId,
    approve: Annotated[bool, typer.Option("--approve")] = False,
    reject: Annotated[bool, typer.Option("--reject")] = False,
    option: Annotated[Text, typer.Option(help="A choice, by its label or number.")] = None,
    text: Annotated[Text, typer.Option(help="The answer or a note; - for standard input.")] = None,
    data: Annotated[Text, typer.Option(metavar="JSON", help="The answer to a form.")] = None,
    arguments: Annotated[Text, typer.Option(metavar="JSON", help="Edited arguments.")] = None,
    name: Annotated[Text, typer.Option(help="Who is answering; the OS user by default.")] = None,
) -> None:
    """Answer a request. With no options, show it and prompt."""
    if approve and reject:
        raise typer.BadParameter("it cannot be combined with --reject.", param_hint="--approve")
    given = {
        "approved": approve if approve or reject else None,
        "answer": text and shared.text_or_stdin(text),
        "selected_option": option,
        "data": json_object(data, "--data"),
        "arguments": json_object(arguments, "--arguments"),
    }
    human = person_client(invocation)
    session, request = human.session, shared.any_request(human, request_id)

    def submit(request_id: str, reply: wire.Reply) -> wire.Request:
        reply.respondent = name or os_user()
        return session.run(calls.answer_as_person(session, request_id, reply))

    if all(value is None for value in given.values()):
        return shared.print_request(_prompted(request, submit))
    given["selected_option"] = option and _label(request, option)
    # Left for the server to check, whose errors name the field.
    fields: wire.JsonObject = {key: value for key, value in given.items() if value is not None}
    return shared.print_request(submit(request.id, wire.Reply.model_construct(None, **fields)))


def _label(request: wire.Request, option: str) -> str:
    try:
        return str(forms.parse(dialogue.options_field(request), option))
    except forms.Unreadable:
        return option


def _prompted(request: wire.Request, submit: Answerer) -> wire.Request:
    usage = typer.BadParameter("with no terminal, give --approve, --reject, --option or --text.")
    if os.name != "posix":
        raise usage
    from askhuman.terminal import keyboard, prompts  # POSIX only

    if (terminal := keyboard.find()) is None:
        raise usage
    if request.status != "pending":
        raise AskHumanError(f"This request has ended. {display.outcome(request)}")
    if answered := prompts.show(prompts.Prompt(request, submit), terminal):
        return answered
    raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    for command in (inbox, answer):
        app.command(rich_help_panel=shared.PEOPLE)(command)
