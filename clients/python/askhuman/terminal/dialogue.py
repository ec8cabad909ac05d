"""Asks a person for their reply to one request, field by field where it has a form."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from askhuman import forms, wire
from askhuman.forms import ABSENT, Field
from askhuman.terminal.display import as_json, one_line, quoted
from askhuman.terminal.keyboard import Keyboard
from askhuman.text import is_blank
from askhuman.wire import Reply, Request

_YES_NO = Field("", "boolean", required=False, choices=[(True, "Yes"), (False, "No")])
_ITEM_ACTIONS = Field("", "choice", choices=[(one, one) for one in ("keep", "edit", "remove")])
_KEEPS = "An empty line keeps a value as it is."
_HINTS = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "yes or no",
    "choices": "any, parted by commas",
    "date": "as 2030-12-31",
    "datetime": "as 2030-12-31 14:30",
    "time": "as 14:30",
    "json": "as JSON",
}


class Skipped(Exception):
    pass


def reply_to(request: Request, keyboard: Keyboard, refused: Reply | None = None) -> Reply:
    """Starts from the values of a `refused` reply. Raises Skipped or NoInput if none is given."""
    if request.form is not None:
        keyboard.say(_KEEPS if refused else "An empty line in a required field skips this request.")
        data = refused.data if refused else ABSENT
        return Reply(data=_confirmed(keyboard, forms.read(request.form), data, "Send this?"))
    if not request.options:
        keyboard.say("Type your answer. An empty line skips.")
        return Reply(answer=_text(keyboard, pasted=True))
    can_edit = bool(request.action and request.action.editable and not request.attachments)
    _list_choices(keyboard, options_field(request))
    own_words = " or your own answer" if request.allow_other else ""
    edit = " `edit` changes the arguments." if can_edit else ""
    keyboard.say(f"Type a choice{own_words}; a note may follow a colon.{edit} An empty line skips.")
    while True:
        text = _text(keyboard)
        if can_edit and request.action and text.lower() == "edit":
            return _edited(keyboard, request.action, refused.arguments if refused else None)
        try:
            return _choice(request, text)
        except forms.Unreadable as problem:
            keyboard.say(one_line(str(problem)))


def _text(keyboard: Keyboard, *, pasted: bool = False) -> str:
    text = keyboard.read("", pasted=pasted)
    if is_blank(text):
        raise Skipped
    return text.strip()


def options_field(request: Request) -> Field:
    return Field("", "choice", choices=[(option, option) for option in request.options])


def _parsed(field: Field, text: str) -> Any:
    with suppress(forms.Unreadable):
        return forms.parse(field, text)
    return ABSENT


def _list_choices(keyboard: Keyboard, field: Field) -> None:
    single = replace(field, kind="choice")
    for number, (value, label) in enumerate(field.choices, 1):
        # No number is shown that could be mistaken for one of the labels.
        mark = f"{number}." if _parsed(single, str(number)) == value else "-"
        keyboard.say(f"  {mark} {one_line(label)}")


def _choice(request: Request, text: str) -> Reply:
    field, note = options_field(request), ""
    option = _parsed(field, text)
    if option is ABSENT:
        choice, _, note = text.partition(": ")
        option = _parsed(field, choice) if request.allow_other else forms.parse(field, choice)
    if option is ABSENT:
        return Reply(answer=text)
    if request.kind != "approval":
        return Reply(selected_option=option, answer=note.strip())
    approved = option == wire.APPROVAL_OPTIONS[0]
    if approved and request.attachments:
        raise forms.Unreadable("To see its files and approve it, run `askhuman serve`.")
    return Reply(approved=approved, answer=note.strip())


def _edited(keyboard: Keyboard, action: wire.Action, earlier: dict[str, Any] | None) -> Reply:
    keyboard.say(_KEEPS)
    fields = forms.for_arguments(action.arguments, action.json_schema)
    start = action.arguments if earlier is None else earlier
    arguments = _confirmed(keyboard, fields, start, "Approve with these arguments?")
    return Reply(approved=True, arguments=arguments)


def _confirmed(keyboard: Keyboard, root: Field, value: Any, question: str) -> Any:
    while True:
        value = _value(keyboard, root, value, "")
        keyboard.say(quoted(as_json(value)))
        agreed = _leaf(keyboard, replace(_YES_NO, required=True), ABSENT, question)
        if agreed:
            return value


def _value(keyboard: Keyboard, field: Field, before: Any, path: str) -> Any:
    if field.kind == "const" and field.required:
        return field.choices[0][0]
    if field.description:
        keyboard.say(quoted(field.description))
    if field.error:
        keyboard.say(f"The agent could not use the last answer:\n{quoted(field.error)}")
    if field.kind == "object":
        return _object(keyboard, field, before, path)
    if field.kind == "list":
        return _list(keyboard, field, before, path)
    return _leaf(keyboard, field, before, path)


def _wants(keyboard: Keyboard, question: str) -> bool:
    return _leaf(keyboard, _YES_NO, False, question) is True


def _object(keyboard: Keyboard, field: Field, before: Any, path: str) -> Any:
    start = field.default if before is ABSENT else before
    given = start if isinstance(start, dict) else {}
    is_optional = field.nullable or not field.required
    if is_optional and not given and not _wants(keyboard, f"Fill in {path}?"):
        return forms.blank(field) if before is ABSENT else before
    values = dict(given)
    for child in field.children:
        label = " / ".join(filter(None, [path, one_line(child.label or child.name)]))
        values[child.name] = _value(keyboard, child, given.get(child.name, ABSENT), label)
    return {name: value for name, value in values.items() if value is not ABSENT}


def _list(keyboard: Keyboard, field: Field, before: Any, path: str) -> Any:
    assert field.item
    before = field.default if before is ABSENT else before
    if isinstance(before, list) and before:
        keyboard.say(quoted(as_json(before)))
        if not _wants(keyboard, f"Change {path}?"):
            return before
    items: list[Any] = []
    for number, item in enumerate(before if isinstance(before, list) else [], 1):
        keyboard.say(quoted(as_json(item)))
        action = _leaf(keyboard, _ITEM_ACTIONS, "keep", f"{path} {number}")
        if action == "edit":
            items.append(_value(keyboard, field.item, item, f"{path} {number}"))
        elif action == "keep":
            items.append(item)
    while _wants(keyboard, f"Add {'another' if items else 'an'} item to {path}?"):
        items.append(_value(keyboard, field.item, ABSENT, f"{path} {len(items) + 1}"))
    if items or isinstance(before, list):
        return items
    return forms.blank(field) if before is ABSENT else before


def _leaf(keyboard: Keyboard, field: Field, before: Any, path: str) -> Any:
    kept = field.default if before is ABSENT else before
    field = forms.shaped_by(field, kept)
    notes = [_HINTS.get(field.kind, ""), *forms.limits_of(field)]
    if pattern := forms.unexplained_pattern(field):
        notes.append(f"matching the regular expression {pattern}")
    if kept is ABSENT and (field.nullable or not field.required):
        notes.append("optional")
    hints = one_line(", ".join(filter(None, notes)))
    shown = one_line(forms.text_of(field, kept), 60)
    label = " ".join(filter(None, [path, hints and f"({hints})", shown and f"[{shown}]"]))
    if field.kind != "boolean":
        _list_choices(keyboard, field)
    while True:
        text = keyboard.read(label)
        if is_blank(text) and kept is not ABSENT:
            return kept
        try:
            return forms.parse(field, text)
        except forms.Unreadable as problem:
            if is_blank(text):
                raise Skipped from None
            keyboard.say(one_line(str(problem)))
