"""What load balancers and monitoring call."""

from typing import Literal

from django.db import connection
from django.http import HttpRequest, HttpResponse
from ninja import Router

from askhuman import wire
from inbox.api.auth import MetricsToken
from inbox.web import JsonResponse

router = Router(tags=["Operators"])


class Health(wire.Output):
    status: Literal["ok"] = "ok"


@router.get("/health", response=Health)
def health(request: HttpRequest) -> HttpResponse:
    """Says that this process is serving. It needs no key."""
    return JsonResponse(Health())


@router.get("/ready", response={200: Health, 503: wire.Error})
def ready(request: HttpRequest) -> HttpResponse:
    """Says that the database answers too. Redis is left out, since all works without it."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse(Health())


@router.get("/metrics", auth=MetricsToken(), include_in_schema=False)
def read_metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client import CONTENT_TYPE_LATEST, generate_latest  # most never ask

    from inbox.services.reports import metrics

    return HttpResponse(generate_latest(metrics.Service()), content_type=CONTENT_TYPE_LATEST)
