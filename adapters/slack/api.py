"""Slack's Web API, over the same bounded HTTP as every other provider."""

import json
from typing import Any

from adapters import http
from adapters.base import DeliveryError

_WORTH_A_RETRY = {
    *("ratelimited", "rate_limited", "service_unavailable", "request_timeout"),
    *("team_added_to_org", "internal_error", "fatal_error"),
}
_MEANINGS = {
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"),
        "Slack did not accept the token.",
    ),
    "not_allowed_token_type": "Slack wants another kind of token.",
    "missing_scope": "The Slack app lacks a permission; install it again from the manifest.",
    "channel_not_found": "Slack does not know this channel or person, or the app cannot see it.",
    "not_in_channel": "The Slack app is not in the channel; invite it there.",
    "is_archived": "The Slack channel is archived.",
    "messages_tab_disabled": "The Slack app's Messages tab is switched off.",
}


def call(api_url: str, token: str, method: str, **arguments: Any) -> dict[str, Any]:
    # Every method takes a form, and only some take JSON.
    form = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in arguments.items()
        if value is not None
    }
    reply = http.post(
        f"{api_url}/{method}", data=form, headers={"Authorization": f"Bearer {token}"}
    )
    result = reply.data
    if result.get("ok") is True:
        return result
    if not isinstance(code := result.get("error"), str):
        raise reply.unreadable()
    summary = _MEANINGS.get(code, "Slack refused the call.")
    raise DeliveryError(summary, detail=code, permanent=code not in _WORTH_A_RETRY)
