"""What load balancers and monitoring call."""

from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import Field

from askhuman import wire
from inbox.api.auth import MetricsToken
from inbox.services.operations import health as installation_health
from inbox.web import JsonResponse

router = Router(tags=["Operators"])


class Health(wire.Output):
    status: Literal["ok"] = "ok"


class Degraded(Health):
    warnings: list[str] = Field(description="What an operator should mend, such as no worker.")


@router.get("/health", response=Health)
def health(request: HttpRequest) -> HttpResponse:
    """Says that this process is serving. It needs no key."""
    return JsonResponse(Health())


@router.get("/ready", response={200: Health | Degraded, 503: wire.Error})
def ready(request: HttpRequest) -> HttpResponse:
    """Says that requests can be stored too. Redis is left out, since all works without it."""
    installation_health.check_ready()
    warnings = installation_health.warnings()
    return JsonResponse(Degraded(warnings=warnings) if warnings else Health())


@router.get("/metrics", auth=MetricsToken(), include_in_schema=False)
def read_metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client import CONTENT_TYPE_LATEST, generate_latest  # most never ask

    from inbox.services.reports import metrics

    return HttpResponse(generate_latest(metrics.Service()), content_type=CONTENT_TYPE_LATEST)
