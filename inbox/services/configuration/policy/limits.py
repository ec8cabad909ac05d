"""The arithmetic of a rule's `limit`: whether one more call fits in every span of its length."""

from decimal import Decimal, localcontext
from typing import Any, TypedDict

from inbox.services.configuration.config_schema import Limit
from inbox.services.configuration.policy import conditions

# Calls that come close together are kept as one use, which counts until the last of them is old.
# So a record stays short, and frees room at most this share of the span late.
_USES_IN_A_SPAN = 50
_DIGITS = 2500  # enough to add any two numbers that JSON holds without rounding


class Use(TypedDict):
    first_at: float
    last_at: float
    count: int
    sums: dict[str, str]


def with_use(
    limit: Limit, uses: list[Use], arguments: dict[str, Any], now: float
) -> list[Use] | None:
    """The uses that still count, with this call among them. None if it does not fit."""
    uses = [use for use in uses if use["last_at"] > now - limit.per_seconds]
    if limit.count is not None and sum(use["count"] for use in uses) >= limit.count:
        return None
    is_close = uses and now - uses[-1]["first_at"] < limit.per_seconds / _USES_IN_A_SPAN
    last = uses.pop() if is_close else Use(first_at=now, last_at=now, count=0, sums={})
    sums = dict(last["sums"])
    with localcontext(prec=_DIGITS):
        for name, most in limit.sum.items():
            amount = conditions.number_in(arguments.get(name))
            if amount is None:
                return None
            # A negative amount must not earn room for more.
            latest = Decimal(sums.get(name, 0)) + abs(amount)
            if latest + sum(Decimal(use["sums"].get(name, 0)) for use in uses) > Decimal(str(most)):
                return None
            sums[name] = str(latest)
    last_at = max(now, last["last_at"])
    return [
        *uses,
        Use(first_at=last["first_at"], last_at=last_at, count=last["count"] + 1, sums=sums),
    ]
