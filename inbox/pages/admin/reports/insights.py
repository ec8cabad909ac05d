"""The insights page. Plots are placed in percentages, so that they fit any width."""

import math
from datetime import date
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from inbox.pages.admin import condition_words
from inbox.pages.guards import SignedInRequest
from inbox.services.reports import daily_counts, evidence, insights
from inbox.services.reports.insights import Figures
from inbox.templatetags.ui import span

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days"}
_SERIES = {
    "answered": "Answered by a person",
    "automatic": "Decided automatically",
    "expired": "Expired",
    "other": "Withdrawn or notified",
}
_MAX_ROWS = 25


def _percent(share: float | None) -> str:
    """Never rounds to none or all, which would hide that something happened."""
    if share is None:
        return ""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _wait_text(limit: float | None) -> str:
    if limit is None:
        return ""
    return f"over {span(daily_counts.WAITS[-2])}" if math.isinf(limit) else f"within {span(limit)}"


def _meter(share: float | None, text: str) -> dict[str, str]:
    return {"width": f"{share or 0:.1%}", "text": text}


def _summary(figures: Figures) -> dict[str, Any]:
    return {
        "total": f"{figures.total:,}",
        "wait": _wait_text(figures.median_wait),
        "approval": _meter(figures.approval_rate, _percent(figures.approval_rate)),
        "expiry": _meter(figures.expiry_rate, _percent(figures.expiry_rate)),
    }


def _table(groups: dict[str, Figures]) -> dict[str, Any]:
    most = max((one.total for one in groups.values()), default=1)
    rows = [
        {**_summary(one), "name": name, "volume": _meter(one.total / most, f"{one.total:,}")}
        for name, one in list(groups.items())[:_MAX_ROWS]
    ]
    return {"rows": rows, "left_out": len(groups) - len(rows)}


def _series(figures: Figures) -> dict[str, int]:
    counts = {name: figures.outcomes[name] for name in ("automatic", "expired")}
    other = figures.total - figures.answered - sum(counts.values())
    return {"answered": figures.answered, **counts, "other": other}


def _axis_top(highest: int) -> int:
    """A round number with a whole half, at or above the highest bar."""
    step: int = 2 * 10 ** max(0, len(str(highest)) - 2)
    return max(1, math.ceil(highest / step)) * step


def _volume(by_day: dict[date, Figures]) -> dict[str, Any]:
    top, slot = _axis_top(max(one.total for one in by_day.values())), 1 / len(by_day)
    days = []
    for index, (day, figures) in enumerate(by_day.items()):
        bars, stacked = [], 0
        for name, count in _series(figures).items():
            stacked += count
            place = {"y": f"{1 - stacked / top:.2%}", "height": f"{count / top:.2%}"}
            bars.append({"series": name, "label": _SERIES[name], "count": count, **place})
        days.append({"day": day, "x": f"{(index + 0.12) * slot:.2%}", "bars": bars})
    return {"days": days, "width": f"{0.76 * slot:.2%}", "ticks": [f"{top:,}", f"{top // 2:,}", 0]}


def _waits(figures: Figures) -> list[dict[str, str]]:
    most, labels = max(figures.waits.values()) or 1, [span(one) for one in daily_counts.WAITS[:-1]]
    names = [
        f"Up to {labels[0]}",
        *map("{} to {}".format, labels, labels[1:]),
        f"Over {labels[-1]}",
    ]
    return [
        {"name": name, **_meter(count / most, f"{count:,}")}
        for name, count in zip(names, figures.waits.values(), strict=True)
    ]


def insights_page(http: SignedInRequest) -> HttpResponse:
    period = http.GET["days"] if http.GET.get("days") in PERIODS else "30"
    found = insights.for_viewer(http.user, int(period))
    context = {
        "periods": PERIODS,
        "period": period,
        "found": found,
        "waiting": f"{found.waiting:,}",
        "overall": _summary(found.overall),
        "series": _SERIES,
        "volume": _volume(found.by_day),
        "waits": _waits(found.overall),
        "tables": {"Agent": _table(found.by_agent), "Route": _table(found.by_route)},
    }
    return render(http, "admin/reports/insights.html", context)


def always_approved(http: SignedInRequest) -> HttpResponse:
    drafts = [(one, condition_words.in_words(one.rule.when or {})) for one in evidence.drafts()]
    context = {"drafts": drafts[:_MAX_ROWS], "least": evidence.LEAST_APPROVALS}
    return render(http, "admin/reports/insights_drafts.html", context)
