"""What the commands share."""

import json
import re
import sys
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from askhuman import wire
from askhuman.client import SyncAskHuman
from askhuman.errors import AskHumanError
from askhuman.operations.calls import segment
from askhuman.terminal import display
from askhuman.transport.endpoints import variable
from askhuman.transport.exchange import send
from askhuman.transport.steps import Call

AGENTS = "For agents and scripts"
PEOPLE = "For people"
EVERY_REQUEST = "/api/admin/requests"

Text = str | None
RequestId = Annotated[str, typer.Argument(metavar="ID", help="A request's id, or its start.")]
_SHORT_ID = re.compile(r"[0-9a-f]{4,8}|[0-9a-f]{8}-[0-9a-f-]{0,26}", re.IGNORECASE)


def client_options(context: typer.Context) -> dict[str, Any]:
    """The arguments that the options before the command give to a client."""
    return {name: context.find_root().params[name] for name in ("mode", "data_dir")}


def agent_client(context: typer.Context) -> SyncAskHuman:
    return context.with_resource(SyncAskHuman(**client_options(context)))


def person_client(context: typer.Context) -> SyncAskHuman:
    """A client for /api/admin: with ASKHUMAN_ADMIN_KEY, or on an embedded engine."""
    options, key = client_options(context), variable("ADMIN_KEY")
    human = context.with_resource(SyncAskHuman(api_key=key, **options))
    if key is None:
        human.session.endpoint.start()
        if human.session.endpoint.has_inbox:
            raise AskHumanError("Set ASKHUMAN_ADMIN_KEY; `askhuman token --admin` makes one.")
    return human


def full_id(
    human: SyncAskHuman, given: str, listing: str = "/v1/requests", deadline: float | None = None
) -> str:
    given = given.strip()
    if not _SHORT_ID.fullmatch(given):
        return given
    call = Call("GET", listing, query={"id_prefix": given, "limit": 2})
    found = human.session.run(send(human.session, call, wire.RequestPage, deadline)).items
    if len(found) != 1:
        problem = "Several requests have" if found else "No request has"
        raise AskHumanError(f"{problem} an id that starts with {given}.")
    return found[0].id


def any_request(person: SyncAskHuman, given: str) -> wire.Request:
    path = f"{EVERY_REQUEST}/{segment(full_id(person, given, EVERY_REQUEST))}"
    return person.session.run(send(person.session, Call("GET", path), wire.Request))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # The script that runs next might read the value that the person was not shown.
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def json_object(text: str | None, option: str) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"this is not JSON ({error}).", param_hint=option) from None
    if not isinstance(value, dict):
        raise typer.BadParameter("give a JSON object, in braces.", param_hint=option)
    return value


def text_or_stdin(text: str) -> str:
    if text != "-":
        return text
    # Anything longer is refused for its size, so the rest need not be read.
    return sys.stdin.buffer.read(wire.MAX_BODY_BYTES + 1).decode("utf-8-sig", errors="replace")


def is_piped() -> bool:
    return not sys.stdout.isatty()


def print_json(value: BaseModel) -> None:
    # ASCII only, so that an agent's text cannot steer a terminal further down the pipe.
    print(json.dumps(value.model_dump(mode="json")), flush=True)


def print_request(request: wire.Request, *, whole: bool = False) -> None:
    if is_piped():
        return print_json(request)
    if whole:
        print(display.described(request))
        for option in request.options if request.status == "pending" else ():
            print(f"  - {display.one_line(option)}")
    return print(display.outcome(request))
