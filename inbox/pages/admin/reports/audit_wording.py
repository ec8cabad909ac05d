"""Puts an audit event into words."""

import json
from typing import Any, NamedTuple

from django.utils.text import capfirst

from askhuman import wire
from inbox.models import Delivery, EventType, Key
from inbox.services.reports.audit_trail import Line

_MAX_CHARACTERS = 1000  # of a row in the list, which links to the whole
_MAX_SUMMARY_CHARACTERS = 240
_TITLES: dict[str, str] = {
    EventType.CONFIG_CHANGED: "Settings changed",
    EventType.DELIVERY_DELIVERED: "Delivered",
    EventType.DELIVERY_RETRYING: "Delivery delayed",
    EventType.GRANT_REVOKED: "Standing approval ended",
    EventType.GRANT_STARTED: "Standing approval given",
    EventType.REQUEST_COMMENTED: "Comment",
    EventType.REQUEST_REVOKED: "Approval taken back",
    EventType.RETENTION_PRUNED: "Old data deleted",
}
_FOR_AGENTS = (Delivery.Kind.CALLBACK, Delivery.Kind.MESSAGE)  # their channel is not a named one
_DECISION_TONES = {"approved": "success", "rejected": "error", "answered": "info"}
_TONES: dict[str, str] = {
    EventType.DELIVERY_FAILED: "error",
    EventType.REQUEST_EXPIRED: "warning",
    EventType.REQUEST_REDEEMED: "info",
    EventType.REQUEST_VOTED: "success",
}


class Row(NamedTuple):
    line: Line
    title: str
    tone: str
    by: str
    summary: str
    question: str
    detail: str
    is_cut: bool


def title(event_type: str) -> str:
    words = event_type.replace("sign_in", "sign-in").replace(".", " ").replace("_", " ")
    return _TITLES.get(event_type) or capfirst(words)


def row(line: Line, *, whole: bool = False) -> Row:
    detail, by = line.detail, line.actor
    words, tone = title(line.type), _TONES.get(line.type, "")
    if line.type == EventType.REQUEST_ANSWERED:
        decision = wire.decision_of(detail.get("approved"))
        words, tone = capfirst(decision), _DECISION_TONES[decision]
        if "grant" in detail:
            words += " automatically"
        elif detail["source"] == "policy":
            words += " by rule"
        elif "repeat_of" in detail:
            words = "Automatic repeat"
        elif len(approvers := detail.get("approvers", [])) > 1:
            by = ", ".join(approvers)
    elif line.type == EventType.REQUEST_CREATED and line.action:
        detail = {**detail, "action": {key: line.action[key] for key in ("name", "arguments")}}
    elif line.type == EventType.CONFIG_CHANGED:
        detail = _differences(detail["before"], detail["after"])
    question = line.question or ""
    text = json.dumps(detail, indent=2, ensure_ascii=False) if detail else ""
    is_cut = not whole and len(question) + len(text) > _MAX_CHARACTERS
    if is_cut:
        question = _cut(question, _MAX_CHARACTERS // 2)
        text = _cut(text, _MAX_CHARACTERS - len(question))
    summary = _cut(_summary(line.type, detail), _MAX_SUMMARY_CHARACTERS)
    return Row(line, words, tone, by, summary, question, text, is_cut)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _summary(event_type: str, detail: dict[str, Any]) -> str:
    match event_type:
        case EventType.CONFIG_CHANGED:
            return str(capfirst("; ".join(detail))) or "A secret changed"
        case EventType.KEY_CREATED if "scope" in detail:
            return f"Key {detail['key']}, {Key.Scope(detail['scope']).label}"
        case EventType.KEY_CREATED:
            owner = f"the agent {detail['agent']}" if detail.get("agent") else "the admin API"
            return f"Key {detail['key']}, for {owner}"
        case EventType.REQUEST_CREATED | EventType.REQUEST_REDEEMED:
            return str(detail["action"]["name"]) if "action" in detail else ""
        case EventType.DELIVERY_DELIVERED | EventType.DELIVERY_RETRYING | EventType.DELIVERY_FAILED:
            parts = (
                capfirst(detail["kind"].replace("_", " ")),
                detail.get("to") and f"to {detail['to']}",
                detail["kind"] not in _FOR_AGENTS and f"on {detail['channel']}",
            )
            sent = " ".join(str(part) for part in parts if part)
            return f"{sent} · {detail['error']}" if detail.get("error") else sent
        case EventType.MESSAGE_SENT | EventType.CONVERSATION_ENDED:
            return f"With {detail['agent']}, in {detail['conversation']}"
        case EventType.REQUEST_CANCELLED:
            how = "Dismissed" if detail["by"] == "person" else "Withdrawn"
            how = "Sent back" if detail.get("question") else how
            doubt = "Name not verified" if detail.get("verified") is False else ""
            return " · ".join(filter(None, (how, doubt, detail.get("reason"))))
        case EventType.REQUEST_COMMENTED:
            return str(detail["text"])
        case EventType.GRANT_STARTED:
            what = "This exact call" if detail["scope"] == "call" else "This tool"
            where = " in this conversation" if detail["conversation"] else ""
            return f"{what}{where}, until {detail['until']}"
        case EventType.GRANT_REVOKED:
            return str(detail["because"])
        case EventType.REQUEST_VOTED:
            return f"Approval {detail['votes']} of {detail['quorum']}"
        case EventType.REQUEST_ANSWERED:
            return _answer_summary(detail)
        case EventType.REQUEST_REROUTED:
            return _reroute_summary(detail)
        case EventType.REQUEST_HANDED_OVER:
            how = (
                f"Added {detail['to']} as an approver"
                if detail.get("added")
                else f"To {detail['to']}"
            )
            return f"{how} · {detail['note']}" if detail.get("note") else how
        case EventType.SIGN_IN_LINK_SHOWN:
            return f"Was shown a link that signs in as {detail['email']}"
        case EventType.SIGN_IN_LINK_USED if detail.get("shown_to"):
            return f"An invitation that had been shown to {detail['shown_to']}"
    given = {name.replace("_", " "): one for name, one in detail.items() if one not in (None, "")}
    return str(capfirst(", ".join(f"{name}: {_plain(one)}" for name, one in given.items())))


def _answer_summary(detail: dict[str, Any]) -> str:
    if "repeat_of" in detail:
        return "Rejected automatically, since the same call had been; nobody was asked"
    remarks = []
    if len(approvers := detail.get("approvers", [])) > 1:
        remarks.append(f"By {' and '.join(approvers)}")
    if detail.get("as"):
        remarks.append(f"Under the typed name {detail['as']}")
    elif not detail["verified"] and detail["source"] != "policy":
        remarks.append("Name not verified")
    if "edited_arguments" in detail:
        remarks.append("Arguments edited")
    is_bare = "approved" in detail and detail["answer"] == detail["selected_option"]
    if detail["answer"] and not is_bare:
        remarks.append(detail["answer"])
    return " · ".join(remarks)


def _reroute_summary(detail: dict[str, Any]) -> str:
    lists = {"added": "Now asks", "removed": "No longer asks", "channels": "Sent on"}
    remarks = [
        detail.get("moved_to") and f"Moved to the route {detail['moved_to']}",
        *(
            f"{words} {', '.join(detail[name])}"
            for name, words in lists.items()
            if detail.get(name)
        ),
        detail.get("quorum") and f"Needs {detail['quorum']} approvals",
        detail.get("made_private") and "Closed to all but its route's people",
        detail.get("stranded") and "Too few people can answer",
    ]
    return " · ".join(filter(None, remarks))


def _plain(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) or "none"
    if isinstance(value, dict):
        return " ".join(f"{name} {one}" for name, one in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def _parts(configuration: dict[str, Any]) -> dict[str, Any]:
    listed = ("channels", "teams", "routes", "rules", "upstreams")
    return {
        **{f"channel {one['id']}": one for one in configuration["channels"]},
        **{f"team {name}": one for name, one in configuration.get("teams", {}).items()},
        **{f"route {name}": one for name, one in configuration["routes"].items()},
        **{f"server {name}": one for name, one in configuration.get("upstreams", {}).items()},
        **{f"rule {one['name']}": one for one in configuration["rules"]},
        **{
            name.replace("_", " "): one for name, one in configuration.items() if name not in listed
        },
    }


def _differences(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    old, new = _parts(before), _parts(after)
    found = {f"{name} added": part for name, part in new.items() if name not in old}
    found |= {f"{name} deleted": part for name, part in old.items() if name not in new}
    kept = [name for name in new if name in old]
    found |= {
        f"{name} changed": {"before": old[name], "after": new[name]}
        for name in kept
        if old[name] != new[name]
    }
    was, now = (
        [name for name in parts if name.startswith("rule ") and name in old and name in new]
        for parts in (old, new)
    )
    return found if was == now else {**found, "rules reordered": {"before": was, "after": now}}
