"""Slack's own Web client, sending over the same bounded HTTP as every other provider."""

from typing import Any

from slack_sdk import WebClient
from slack_sdk.web import SlackResponse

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


class Client(WebClient):
    """Its methods raise DeliveryError.

    The library's own transport has no limit on a call's total time, takes the token along on a
    redirect, and knows no SOCKS proxy.
    """

    def api_call(self, api_method: str, **given: Any) -> SlackResponse:
        params = given.get("params") or {}
        form = {name: value for name, value in params.items() if value is not None}
        url, token = self.base_url + api_method, form.pop("token", self.token)
        headers = {**self.headers, "Authorization": f"Bearer {token}"}
        if given.get("json"):
            headers["Content-Type"] = "application/json; charset=utf-8"
        reply = http.post(url, headers=headers, data=form, json=given.get("json"))
        if (result := reply.data).get("ok") is not True:
            raise _refusal(reply)
        return SlackResponse(
            client=self,
            http_verb="POST",
            api_url=url,
            req_args={},
            data=result,
            headers=dict(reply.headers),
            status_code=reply.status,
        )


def _refusal(reply: http.Reply) -> DeliveryError:
    if not isinstance(code := reply.data.get("error"), str):
        return reply.unreadable()
    summary = _MEANINGS.get(code, "Slack refused the call.")
    return DeliveryError(summary, detail=code, permanent=code not in _WORTH_A_RETRY)
