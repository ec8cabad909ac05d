"""`send` and `chat`: a person speaks to an agent."""

import secrets
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated

import typer

from askhuman import wire
from askhuman.cli.shared import EVERY_REQUEST, PEOPLE, is_piped, person_client, print_json
from askhuman.errors import AskHumanError
from askhuman.host import os_user
from askhuman.operations import conversations
from askhuman.text import visible
from askhuman.transport.exchange import Unavailable, send
from askhuman.transport.session import Session
from askhuman.transport.steps import Call

_PATH = "/api/admin/messages"
_FAREWELLS = ("exit", "quit", "bye")
_LOOK_FOR_QUESTIONS_SECONDS = 3

To = Annotated[str, typer.Option("--to", metavar="AGENT", help="The agent's name.")]
Within = Annotated[
    str | None, typer.Option("--conversation", help="Continue this one, and not a new one.")
]
Sender = Annotated[str | None, typer.Option("--name", help="Yours; by default your user name.")]


def register(app: typer.Typer) -> None:
    app.command("send", rich_help_panel=PEOPLE)(send_message)
    app.command(rich_help_panel=PEOPLE)(chat)


def send_message(
    context: typer.Context,
    text: str,
    to: To,
    conversation: Within = None,
    name: Sender = None,
) -> None:
    """Send a message to an agent. It is kept until the agent reads it."""
    sent = _Chat(person_client(context).session, to, conversation, name).write(text)
    if is_piped():
        print_json(sent)
    else:
        print(visible(f"Sent to {to} in the conversation {sent.conversation}."))


def chat(
    context: typer.Context,
    to: To,
    conversation: Within = None,
    name: Sender = None,
    wait: Annotated[
        float, typer.Option(min=0, max=86400, help="Seconds to await each reply to piped input.")
    ] = 60,
) -> None:
    """Chat with an agent. `exit`, `quit` or `bye` ends the conversation; Ctrl-D leaves it open."""
    conversation = conversation or f"chat-{secrets.token_hex(6)}"
    talk = _Chat(person_client(context).session, to, conversation, name)
    while talk.show_new(0):  # what was said before; it also checks the key and the agent's name
        pass
    typer.echo(visible(f"Chatting with {to} in {conversation}. Type bye to end."), err=True)
    threading.Thread(target=talk.follow, daemon=True).start()
    try:
        _relay_input(talk, 0 if sys.stdin.isatty() else wait)
    finally:
        talk.over.set()


def _relay_input(talk: "_Chat", reply_seconds: float) -> None:
    for line in filter(None, map(str.strip, sys.stdin)):
        if line.lower() in _FAREWELLS:
            if talk.has_begun:
                talk.write("", ends=True)
            return
        talk.replied.clear()
        talk.write(line)
        if reply_seconds and not talk.replied.wait(reply_seconds):
            typer.echo("No reply yet. The message is kept until the agent reads it.", err=True)


@dataclass
class _Chat:
    session: Session
    agent: str
    conversation: str | None
    sender: str | None
    has_begun: bool = False
    replied: threading.Event = field(default_factory=threading.Event)
    over: threading.Event = field(default_factory=threading.Event)
    _after: int = 0
    _questions_shown: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.sender = self.sender or os_user()

    def write(self, text: str, *, ends: bool = False) -> wire.Message:
        place = {"agent": self.agent, "conversation": self.conversation}
        body = {**place, "sender": self.sender, "text": text, "ends": ends}
        sent = self.session.run(conversations.post(self.session, _PATH, body, None))
        self.has_begun = True
        return sent

    def show_new(self, seconds: float) -> bool:
        """Print the next messages. One's own are on the screen already, unless they are old."""
        query = {"agent": self.agent, "conversation": self.conversation, "after": self._after}
        found = self.session.run(conversations.poll(self.session, _PATH, query, seconds))
        for message in found:
            self._after, self.has_begun = message.sequence, True
            if not seconds or (message.author, message.sender) != ("person", self.sender):
                _show(message)
            if message.author == "agent":
                self.replied.set()
        return bool(found)

    def _pending(self) -> Iterator[wire.Request]:
        query = {"status": "pending", "agent": self.agent, "conversation": self.conversation}
        cursor: str | None = ""
        while cursor is not None:
            call = Call("GET", EVERY_REQUEST, query={**query, "cursor": cursor})
            page = self.session.run(send(self.session, call, wire.RequestPage))
            yield from page.items
            cursor = page.next_cursor

    def _show_questions(self) -> None:
        for asked in self._pending():
            is_here = (asked.agent, asked.conversation) == (self.agent, self.conversation)
            if is_here and asked.id not in self._questions_shown:
                self._questions_shown.add(asked.id)
                hint = f"Answer in the inbox, or with: askhuman answer {asked.id}"
                typer.echo(visible(f"{self.agent} asks: {asked.question}\n{hint}"), err=True)

    def follow(self) -> None:
        while not self.over.is_set():
            try:
                self._show_questions()
                self.show_new(_LOOK_FOR_QUESTIONS_SECONDS)
            except Unavailable:
                continue
            except AskHumanError as error:
                typer.echo(f"askhuman: {visible(error.detail)}", err=True)
                return
            except RuntimeError:
                if not self.over.is_set():  # or else the client was closed under a poll
                    raise


def _show(message: wire.Message) -> None:
    if is_piped():
        return print_json(message)
    text = f"(ended the conversation) {message.text}" if message.ends else message.text
    # Indented, so that no line of it can pass for someone else's.
    return print(visible(f"{message.sender}: {text}").replace("\n", "\n  "), flush=True)
