"""What became of the requests that a person may see: how many, how fast and how they ended."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import accumulate

from inbox.models import Agent, Person, clock
from inbox.services.lifecycle import access
from inbox.services.reports import daily_counts


class Figures:
    def __init__(self, counts: daily_counts.Counts) -> None:
        self.outcomes = {name: counts[name] for name in daily_counts.OUTCOMES}
        self.waits = {wait: counts[name] for wait, name in daily_counts.WAIT_COLUMNS.items()}
        self.total = sum(self.outcomes.values())
        self.answered = sum(self.waits.values())

    @property
    def approval_rate(self) -> float | None:
        """Of the approvals that a person decided."""
        return _share(self.outcomes["approved"], self.outcomes["rejected"])

    @property
    def expiry_rate(self) -> float | None:
        """Of the requests that a person answered or left to expire."""
        return _share(self.outcomes["expired"], self.answered)

    @property
    def median_wait(self) -> float | None:
        """The upper end of the span that holds the median time to answer."""
        running = zip(self.waits, accumulate(self.waits.values()), strict=True)
        return next((wait for wait, count in running if 0 < self.answered <= 2 * count), None)


def _share(part: int, rest: int) -> float | None:
    return part / (part + rest) if part + rest else None


@dataclass(frozen=True)
class Insights:
    waiting: int
    overall: Figures
    by_day: dict[date, Figures]
    by_agent: dict[str, Figures]  # the busiest first, as are the routes
    by_route: dict[str, Figures]
    behind_since: datetime | None


def for_viewer(viewer: Person, days: int) -> Insights:
    """Requests count on the day, in UTC, on which they ended."""
    today = clock.now().date()
    period = [today - timedelta(days=back) for back in reversed(range(days))]
    counted = daily_counts.seen_by(viewer, period[0])
    names = dict(Agent.objects.values_list("pk", "name"))
    return Insights(
        waiting=access.visible_to(viewer).open().count(),
        overall=Figures(sum(counted.by_day.values(), Counter())),
        by_day={day: Figures(counted.by_day.get(day, Counter())) for day in period},
        by_agent=_busiest_first({names[pk]: counts for pk, counts in counted.by_agent.items()}),
        by_route=_busiest_first(counted.by_route),
        behind_since=counted.behind_since,
    )


def _busiest_first(groups: dict[str, daily_counts.Counts]) -> dict[str, Figures]:
    figures = {name: Figures(counts) for name, counts in groups.items()}
    return dict(sorted(figures.items(), key=lambda pair: -pair[1].total))
