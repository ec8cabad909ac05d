"""What several endpoints take and give."""

from http import HTTPStatus
from typing import Annotated, Any

from django.http import HttpRequest
from pydantic import Field

from askhuman import wire
from inbox.services.common.errors import validated
from inbox.services.schemas import json_input

Limit = Annotated[int, Field(ge=1, le=200)]
Seconds = Annotated[float, Field(ge=0, le=wire.MAX_WAIT_SECONDS)]
IdPrefix = Annotated[str, Field(pattern=r"^[0-9a-fA-F-]{0,36}$")]
QueryText = Annotated[str, Field(max_length=200), wire.Storable]
_OTHER_ERRORS = (401, 403, 404, 409, 413, 429, 503)
# Ninja cannot declare a body that may be left out.
OPTIONAL_WITHDRAWAL = {
    "requestBody": {
        "required": False,
        "content": {"application/json": {"schema": wire.Withdrawal.model_json_schema()}},
    }
}


def withdrawal_reason(request: HttpRequest) -> str:
    return validated(wire.Withdrawal, json_input.parse(request.body or b"{}")).reason


def replies(body: Any, *statuses: int) -> dict[Any, Any]:
    """The documented responses: `body` under these statuses (200 if none), or an error."""
    # Ninja builds a model for each status at start-up, so `describe_errors` adds the others.
    return {**dict.fromkeys(statuses or (200,), body), 422: wire.Error}


def describe_errors(paths: dict[str, Any]) -> None:
    """Completes what `replies` declared, in the paths of the OpenAPI description."""
    for operations in paths.values():
        for described in (one["responses"] for one in operations.values()):
            for status in _OTHER_ERRORS if 422 in described else ():
                described[status] = {**described[422], "description": HTTPStatus(status).phrase}
