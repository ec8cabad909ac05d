"""What a model is told about a request. No wording lets silence pass for a decision."""

import json

from askhuman import wire
from askhuman.wire import JsonObject

_KEEP_WAITING = (
    'Call wait_for_human with request_id "{id}" to keep waiting. '
    "Do not ask again, and do not act on a guess."
)
_UNDECIDED = "This is neither an approval nor a rejection. Do not do anything that depended on it."

WORDING = {
    "pending": f"Nobody has answered yet. {_KEEP_WAITING}",
    "unreached": f"Nobody who can answer has been told yet. {_KEEP_WAITING}",
    "notified": "The notification was accepted. It takes no answer.",
    "answered": "Answered by {respondent}.",
    "approved": "Approved by {respondent}.",
    "edited": (
        "Approved by {respondent}, who changed the arguments on purpose to {arguments}. "
        "Only these are approved; do not try the original ones again."
    ),
    "rejected": "Rejected by {respondent}. Do not do this, by this or any other means.",
    "repeated": (
        "This repeats a request that {respondent} just rejected, so nobody was asked again. "
        "Do not do this, and stop asking for it."
    ),
    "expired": f"The request expired, and nobody decided. {_UNDECIDED}",
    "cancelled": f"The request was withdrawn, and nobody decided. {_UNDECIDED}",
    "dismissed": f"A person closed the request without deciding. {_UNDECIDED}",
    "sent_back": (
        f"A person sent the request back with a question. {_UNDECIDED} Answer their question "
        "before you ask again. With ask_human, put your answer in context and set follows to "
        '"{id}". Otherwise give it in your reply, and in the call if it takes a description.'
    ),
    "revoked": "A person took the approval back. Do not do this, by this or any other means.",
    "unknown": f"The request has a status that this client does not know. {_UNDECIDED}",
    # Follows any of the above, when there is one.
    "reason": "Reason: {reason}",
    "question": "Their question: {reason}",
    "note": "Note: {reason}",
    "error": "{detail} This is an error, not an answer or an approval.",
    # For a gated tool whose approval could not be redeemed.
    "not_run": "{detail} The tool was not run this time.",
    # For a gated tool that nobody could be asked about.
    "not_asked": "{detail} Nobody was asked, and the tool was not run. Correct the call.",
}
RESPONSE_FIELDS = (
    *("answer", "selected_option", "approved", "data", "arguments", "edited"),
    *("respondent", "verified", "repeat_of"),
)


def outcome_of(request: wire.Request) -> str:
    """The key of the wording that fits."""
    if request.revoked_at:
        return "revoked"
    if (answer := request.response) is not None:
        if answer.approved is None:
            return "answered"
        if answer.approved:
            return "edited" if answer.edited else "approved"
        return "repeated" if answer.repeat_of else "rejected"
    if request.cancellation and request.cancellation.by == "person":
        return "sent_back" if request.cancellation.question else "dismissed"
    if request.status == "pending" and request.unreached:
        return "unreached"
    is_known = request.status in ("pending", "notified", "expired", "cancelled")
    return request.status if is_known else "unknown"


def message_for(request: wire.Request) -> str:
    outcome = outcome_of(request)
    answer = None if outcome == "revoked" else request.response
    values = {"id": request.id}
    reason = request.cancellation.reason if request.cancellation else ""
    if answer is not None:
        values["respondent"] = answer.respondent
        values["arguments"] = json.dumps(
            answer.arguments, ensure_ascii=False, separators=(",", ":")
        )
        if answer.approved is not None and answer.answer != answer.selected_option:
            reason = answer.answer
    message = WORDING[outcome].format(**values)
    addition = WORDING["note" if answer else "reason"]  # a rejection is falsy
    if outcome == "sent_back":
        addition = WORDING["question"]
    return f"{message} {addition.format(reason=reason)}" if reason else message


def result_for(request: wire.Request) -> JsonObject:
    """The part of a request that a model needs, under the API's names, and what it means."""
    result: JsonObject = {
        "id": request.id,
        "status": request.status,
        "message": message_for(request),
        "response": None,
    }
    if request.status == "pending":
        result["next_tool"] = "wait_for_human"
    if request.response is not None and not request.revoked_at:
        result["response"] = request.response.model_dump(
            include=set(RESPONSE_FIELDS), exclude_defaults=True
        )
    if request.cancellation:
        result["cancellation"] = request.cancellation.model_dump()
    return result


def as_text(result: JsonObject) -> str:
    return json.dumps(result, ensure_ascii=False)


def error_result(detail: str) -> JsonObject:
    return {"status": "error", "message": WORDING["error"].format(detail=detail)}
