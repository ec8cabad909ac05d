"""Puts an audit event into words."""

import json
from typing import Any, NamedTuple

from django.utils.text import capfirst

from inbox.models import Delivery, EventType
from inbox.services.reports.audit_trail import Line

_MAX_DETAIL_CHARACTERS = 6000
_MAX_SUMMARY_CHARACTERS = 240
_TITLES: dict[str, str] = {
    EventType.CONFIG_CHANGED: "Settings changed",
    EventType.DELIVERY_DELIVERED: "Delivered",
    EventType.DELIVERY_RETRYING: "Delivery delayed",
    EventType.RETENTION_PRUNED: "Old data deleted",
}
_FOR_AGENTS = (Delivery.Kind.CALLBACK, Delivery.Kind.MESSAGE)  # their channel is not a named one
_DECISIONS = {True: ("Approved", "success"), False: ("Rejected", "error")}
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
    summary: str
    detail: str


def title(event_type: str) -> str:
    return _TITLES.get(event_type) or capfirst(event_type.replace(".", " ").replace("_", " "))


def row(line: Line) -> Row:
    detail = json.loads(line.detail)
    words, tone = title(line.type), _TONES.get(line.type, "")
    if line.type == EventType.REQUEST_ANSWERED:
        words, tone = _DECISIONS.get(detail.get("approved"), (words, "info"))
    elif line.type == EventType.REQUEST_CREATED and line.action:
        action = json.loads(line.action)
        detail["action"] = {key: action[key] for key in ("name", "arguments")}
    elif line.type == EventType.CONFIG_CHANGED:
        detail = _differences(detail["before"], detail["after"])
    text = json.dumps(detail, indent=2, ensure_ascii=False) if detail else ""
    if len(text) > _MAX_DETAIL_CHARACTERS:
        text = text[:_MAX_DETAIL_CHARACTERS] + "\n… The export has the rest."
    return Row(line, words, tone, _summary(line.type, detail)[:_MAX_SUMMARY_CHARACTERS], text)


def _summary(event_type: str, detail: dict[str, Any]) -> str:
    match event_type:
        case EventType.CONFIG_CHANGED:
            return str(capfirst("; ".join(detail))) or "A channel's secret changed"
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
            return f"{how} · {detail['reason']}" if detail.get("reason") else how
        case EventType.REQUEST_VOTED:
            return f"Approval {detail['votes']} of {detail['quorum']}"
        case EventType.REQUEST_ANSWERED:
            is_bare = "approved" in detail and detail["answer"] == detail["selected_option"]
            remarks = (
                not detail["verified"] and "Name not verified",
                "edited_arguments" in detail and "Arguments edited",
                not is_bare and detail["answer"],
            )
            return " · ".join(remark for remark in remarks if remark)
    given = {name.replace("_", " "): one for name, one in detail.items() if one not in (None, "")}
    return str(capfirst(", ".join(f"{name}: {_plain(one)}" for name, one in given.items())))


def _plain(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) or "none"
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)


def _parts(configuration: dict[str, Any]) -> dict[str, Any]:
    listed = ("channels", "routes", "rules")
    return {
        **{f"channel {one['id']}": one for one in configuration["channels"]},
        **{f"route {name}": one for name, one in configuration["routes"].items()},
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
