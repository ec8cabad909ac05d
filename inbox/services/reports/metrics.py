"""Figures for Prometheus. They come from the database, so every web process gives the same."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.db.models import Count, Min, Q
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from inbox.models import Delivery, Presence, Request, clock
from inbox.services.lifecycle import silence

_RECENT_SECONDS = 300


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"askhuman_{name}", meaning, labels=[label])
    for labelled, value in values.items():
        gauge.add_metric([labelled], value)
    return gauge


def _age(moment: datetime | None) -> float:
    return max(0, (clock.now() - moment).total_seconds()) if moment else 0


class Service(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._requests()
        yield from self._deliveries()

    def _requests(self) -> Iterator[GaugeMetricFamily]:
        by_agent = Request.objects.open().values_list("agent__name")
        rows = list(by_agent.annotate(count=Count("*"), oldest=Min("created_at")))
        counts = {agent: count for agent, count, _ in rows}
        yield _gauge("open_requests", "Requests that wait for a person.", "agent", counts)
        ages = {agent: _age(oldest) for agent, _, oldest in rows}
        yield _gauge("oldest_open_request_seconds", "The age of the oldest.", "agent", ages)
        recent = Request.objects.filter(settled_at__gte=clock.after(-_RECENT_SECONDS))
        ended = dict.fromkeys(("answered", "expired", "cancelled", "notified"), 0.0)
        ended.update(recent.values_list("status").annotate(count=Count("*")))
        yield _gauge("recently_ended_requests", "In the last five minutes.", "status", ended)
        waits = Presence.objects.filter(request__settled_at=None, waiting_until__gt=clock.now())
        yield GaugeMetricFamily("askhuman_waiting_agents", "Open waits.", value=waits.count())

    def _deliveries(self) -> Iterator[GaugeMetricFamily]:
        by_channel = Delivery.objects.filter(due_at__isnull=False).values("channel")
        rows = by_channel.annotate(
            owed=Count("*"),
            failing=Count("pk", filter=~Q(error__in=("", silence.HELD))),
            due_since=Min("due_at", filter=Q(position=None)),
        )
        owed = {row["channel"]: row["owed"] for row in rows}
        yield _gauge("owed_deliveries", "Messages in the outbox.", "channel", owed)
        failing = {row["channel"]: row["failing"] for row in rows}
        yield _gauge("failing_deliveries", "Those whose last attempt failed.", "channel", failing)
        delays = {row["channel"]: _age(row["due_since"]) for row in rows}
        yield _gauge("delivery_delay_seconds", "How long one is overdue.", "channel", delays)
