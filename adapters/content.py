"""What a message says about a request: the wording, masking and cutting that all adapters share."""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from adapters.base import Notice
from askhuman import wire
from askhuman.text import MASK, is_secret_name, mask_secrets, visible

CUT = " [cut]"
_WITHHELD = "The details are behind the link."
# A shorter value would be masked wherever ordinary words happen to hold it.
_SHORTEST_SECRET = 6
_MOST_SECRETS = 50
_SHORTEST_OPTION = 16
_OUTCOME_LIMIT = 160
_ALLOW_LABEL = "Approve, and allow this exact call for 1 hour"
_HEADINGS = {
    "ask": "has a question",
    "clarification": "needs a clarification",
    "decision": "needs a decision",
    "approval": "needs approval",
    "expertise": "needs an expert",
    "verification": "needs something checked",
    "exception": "has hit a problem",
    "notification": "reports",
}

Size = Callable[[str], int]


def for_people(request: wire.Request, *, link_only: bool) -> wire.Request:
    """The request less what no channel may carry. Adapters are given nothing else."""
    changes: dict[str, Any] = {"metadata": {}, "callback_url": None}
    if link_only:
        changes |= {"question": _WITHHELD, "context": "", "action": None, "form": None}
        changes |= {"conversation": None, "attachments": []}
        changes["options"] = request.options if request.kind == "approval" else []
    elif action := request.action:
        secrets = sorted(set(_secrets(action.arguments)), key=len, reverse=True)[:_MOST_SECRETS]
        shown = _without(secrets, mask_secrets(action.arguments))
        changes["action"] = action.model_copy(update={"arguments": shown})
        changes["question"] = _without(secrets, request.question)
        changes["context"] = _without(secrets, request.context)
    return request.model_copy(update=changes)


def _secrets(value: Any, is_secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _secrets(child, is_secret or is_secret_name(name))
    elif isinstance(value, list):
        for child in value:
            yield from _secrets(child, is_secret)
    elif is_secret and isinstance(value, str) and len(value.strip("*")) >= _SHORTEST_SECRET:
        # Not one that is mostly stars, which would be found again in each mask and multiply.
        yield value


def _without(secrets: list[str], value: Any) -> Any:
    """Agents often repeat an argument in their question, or inside another argument."""
    if isinstance(value, dict):
        return {name: _without(secrets, child) for name, child in value.items()}
    if isinstance(value, list):
        return [_without(secrets, child) for child in value]
    for secret in secrets if isinstance(value, str) else ():
        value = value.replace(secret, MASK)
    return value


@dataclass(frozen=True)
class Content:
    """Plain text throughout. An adapter escapes all of it for its provider."""

    heading: str
    facts: str  # urgency, deadline and quorum
    question: str
    action: str
    context: str
    options: str  # numbered, one a line
    remark: str  # what was left out or, once the request has ended, its outcome
    missing: str  # what was left out, without where to see it
    link_label: str
    complete: bool
    choices: dict[int, str]  # by number, the options that a direct reply may pick
    takes_text: bool  # a direct reply may be in the person's own words
    allow_label: str = ""  # for a button that approves and starts a standing approval

    @property
    def parts(self) -> list[str]:
        """What the agent wrote."""
        return list(filter(None, (self.question, self.action, self.context, self.options)))

    def plain_text(self, *endings: str | None) -> str:
        top = f"{self.heading}\n{self.facts}"
        return "\n\n".join(filter(None, (top, *self.parts, self.remark, *endings)))


def utf16_size(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def compose(
    notice: Notice,
    limit: int,
    size: Size = utf16_size,
    *,
    part_limit: int | None = None,
    is_garbled: Callable[[str], bool] = lambda _: False,
) -> Content:
    """Fit what the agent wrote into `limit`, as `size` measures it once it has been escaped.

    The rest takes under 500 characters before escaping, besides the link. `is_garbled` is for a
    provider that would hide some of a text, and has no way to escape it.
    """
    request = notice.request
    options = [f"{number}. {_one_line(label)}" for number, label in enumerate(request.options, 1)]
    whole = [visible(request.question), _action(request), visible(request.context[: limit + 1])]
    whole.append("\n".join(options))
    shares = _shares(whole, limit, size, part_limit or limit)
    shown = [cut(text, share, size) for text, share in zip(whole, shares, strict=True)]
    if shown[-1] != whole[-1]:
        shown[-1] = _each_cut(options, shares[-1], size)
    gap = _what_is_missing(notice, was_cut=shown != whole, garbled=is_garbled("\n".join(shown)))
    is_open = request.status == "pending"
    choices = dict(enumerate(map(_one_line, request.options), 1)) if is_open else {}
    if gap and request.kind == "approval":
        choices.pop(1, None)
    question, action, context, listed = shown
    return Content(
        heading=_heading(notice),
        facts=_facts(request),
        question=question,
        action=action,
        context=context,
        options=listed if is_open else "",
        remark=_outcome(notice) or (gap and f"{gap} {_where_to_look(notice)}"),
        missing=gap,
        link_label="Open to answer" if is_open else "Open",
        complete=not gap,
        choices=choices,
        takes_text=is_open
        and not (notice.link_only or request.form is not None)
        and (request.allow_other or not request.options),
        allow_label=_ALLOW_LABEL if notice.may_allow and 1 in choices else "",
    )


def cut(text: str, limit: int, size: Size = utf16_size) -> str:
    if size(text[: limit + 1]) <= limit:
        return text
    lengths = range(1, min(len(text), limit) + 1)
    return text[: bisect_right(lengths, limit, key=lambda end: size(text[:end] + CUT))] + CUT


def _shares(texts: list[str], limit: int, size: Size, most: int) -> list[int]:
    """Short texts get all that they need, and the long ones split what is left."""
    needs = [size(text[: most + 1]) for text in texts]
    shares = [0] * len(texts)
    for done, index in enumerate(sorted(range(len(texts)), key=needs.__getitem__)):
        shares[index] = min(needs[index], most, limit // (len(texts) - done))
        limit -= shares[index]
    return shares


def _each_cut(lines: list[str], limit: int, size: Size) -> str:
    if limit < len(lines) * _SHORTEST_OPTION:
        return cut("\n".join(lines), limit, size)
    shares = _shares(lines, limit - len(lines) * size("\n"), size, limit)
    return "\n".join(cut(line, share, size) for line, share in zip(lines, shares, strict=True))


def _one_line(text: str) -> str:
    """A line break in a name or label could pass for another argument or option."""
    return visible(text).replace("\r", "").replace("\n", "\\n")


def _action(request: wire.Request) -> str:
    if request.action is None:
        return ""
    lines = [f"Action: {request.action.name}"]
    for name, value in request.action.arguments.items():
        label = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
        lines.append(f"  {label}: {json.dumps(value, ensure_ascii=False)}")
    return "\n".join(map(_one_line, lines))


def _heading(notice: Notice) -> str:
    request = notice.request
    if request.status not in ("pending", "notified"):
        return f"Closed: {request.agent} asked"
    heading = f"{request.agent} {_HEADINGS[request.kind]}"
    return f"Reminder: {heading}" if notice.reminder_of else heading


def _facts(request: wire.Request) -> str:
    facts = [f"Urgency: {request.urgency}."]
    if request.status == "pending":
        deadline = request.expires_at and request.expires_at.astimezone(UTC)
        facts.append(f"Answer by {deadline:%d %b %Y %H:%M} UTC." if deadline else "No deadline.")
        if request.follows:
            facts.append("Revises an earlier request.")
        if request.quorum > 1:
            facts.append(f"Needs {request.quorum} approvals.")
    return " ".join(facts)


def _what_is_missing(notice: Notice, *, was_cut: bool, garbled: bool) -> str:
    gaps = {
        "This route keeps content out of messages.": notice.link_only,
        "An approval takes a passkey.": notice.needs_passkey,
        "This was cut to fit.": was_cut,
        "This app may hide some marks.": garbled,
        "Secret values are masked.": notice.masked,
        "Files are attached.": notice.request.attachments,
        "There is a form to fill in.": notice.request.form is not None,
    }
    return " ".join(words for words, applies in gaps.items() if applies)


def _where_to_look(notice: Notice) -> str:
    place = "Open the link" if notice.reply_url else "Use `askhuman inbox` where the agent runs"
    purpose = "see it all and to approve" if notice.request.kind == "approval" else "see it all"
    return f"{place} to {purpose}."


def _outcome(notice: Notice) -> str:
    request = notice.request
    if request.status == "expired":
        return "Expired with no answer."
    if request.revoked_at:
        return "The approval was taken back."
    if cancellation := request.cancellation:
        if cancellation.question:
            return "Sent back to the agent with a question."
        return "Dismissed by a person." if cancellation.by == "person" else "Withdrawn."
    if (answer := request.response) is None:
        return ""
    verb = wire.decision_of(answer.approved).capitalize()
    if answer.repeat_of:
        return f"{verb} automatically, as a repeat of an action that was just rejected."
    if answer.source == "policy":
        by = answer.respondent if answer.grant_id else f"the rule {answer.respondent}"
        return cut(_one_line(f"{verb} automatically by {by}."), _OUTCOME_LIMIT)
    who = ", ".join(answer.approvers) or answer.respondent
    outcome = f"{verb} by {who}{'' if answer.verified else ' (name not verified)'}"
    if answer.edited:
        outcome += " with edited arguments"
    # Free text is left out: it was written for the agent, and may be a secret.
    if answer.approved is None and answer.selected_option and not notice.link_only:
        outcome += f": {answer.selected_option}"
    return cut(_one_line(outcome) + ".", _OUTCOME_LIMIT)
