"""Puts a process's open questions to its terminal, one at a time, from one short-lived thread."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError

from askhuman.errors import AskHumanError
from askhuman.host import os_user
from askhuman.terminal import dialogue, display, keyboard
from askhuman.terminal.keyboard import Keyboard, NoInput
from askhuman.wire import Reply, Request

_LET_GO_SECONDS = 1


@dataclass(eq=False)
class Prompt:
    request: Request
    answerer: Callable[[str, Reply], Request]
    advice: str = ""  # how to answer it later
    withdrawn: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)
    parting_words: str = ""


_lock = threading.Lock()
_queue: dict[Prompt, int] = {}  # in order, with each one's terminal; the first is being shown
_prompter: threading.Thread | None = None


def offer(prompt: Prompt) -> bool:
    """Queue a prompt. False if there is no terminal to show it in."""
    global _prompter
    terminal = keyboard.find()
    if terminal is None:
        return False
    with _lock:
        prompt.withdrawn.clear()
        prompt.finished.clear()
        _queue[prompt] = terminal
        if _prompter is None or not _prompter.is_alive():
            _prompter = threading.Thread(target=_show_all, name="askhuman-prompts", daemon=True)
            _prompter.start()
    return True


def withdraw(*prompts: Prompt, why: str = "This question is no longer being asked here.") -> None:
    """Returns once the terminal has let go of them."""
    with _lock:
        showing = next(iter(_queue), None)
        for prompt in prompts:
            prompt.parting_words = why
            prompt.withdrawn.set()
            if prompt is not showing:
                _queue.pop(prompt, None)
    if showing and showing in prompts:
        showing.finished.wait(_LET_GO_SECONDS)


def _show_all() -> None:
    global _prompter
    while True:
        with _lock:
            if not _queue:
                _prompter = None
                return
            prompt, terminal = next(iter(_queue.items()))
        try:
            show(prompt, terminal)
        finally:
            with _lock:
                del _queue[prompt]
                prompt.finished.set()


def show(prompt: Prompt, terminal: int) -> Request | None:
    """Hold the dialogue on this thread. Gives the request if the person's reply was taken."""
    keys = Keyboard(terminal, prompt.withdrawn)
    with suppress(NoInput), keys.turn():
        if prompt.withdrawn.is_set():
            return None
        keys.say(f"\n{display.described(prompt.request)}")
        try:
            return _converse(prompt, keys)
        except NoInput:
            keys.say("")
        except dialogue.Skipped:
            pass
        except AskHumanError as error:
            keys.say(display.one_line(error.detail))
            return None
        is_withdrawn = prompt.withdrawn.is_set()
        keys.say(prompt.parting_words if is_withdrawn else f"Skipped. {prompt.advice}".strip())
    return None


def _converse(prompt: Prompt, keys: Keyboard) -> Request:
    reply = None
    while True:
        try:
            reply = dialogue.reply_to(prompt.request, keys, reply)
            reply.respondent = os_user()
            return prompt.answerer(prompt.request.id, reply)
        except ValidationError as error:
            keys.say(f"{error.errors()[0]['msg']}.")
        except AskHumanError as error:
            if error.status_code != 422 and error.code != "rule":
                raise
            keys.say(display.one_line(error.detail))
