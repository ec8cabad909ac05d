"""The one way in for JSON that callers send."""

from typing import Any

from pydantic_core import from_json

from askhuman import wire
from inbox.services.common.errors import Invalid


def parse(text: bytes | str, what: str = "The body") -> Any:
    """Refuses lone surrogates, NaN, infinities and deep nesting, none of which can be stored."""
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Invalid(f"{what} is nested more than {wire.MAX_DEPTH} levels deep.") from None
        # The parser's own words for half of a surrogate pair do not say so.
        cause = str(error).replace("unexpected end of hex escape", "lone surrogate")
        raise Invalid(f"{what} is not valid JSON: {cause}.", code="invalid_json") from None
    try:
        wire.check_json(value)
    except ValueError as error:
        raise Invalid(f"{what} is refused: {error}.") from None
    return value
