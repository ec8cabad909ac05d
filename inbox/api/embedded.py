"""An embedded engine's URLs. Someone is waiting for its first prompt, so only asking is loaded."""

from django.urls import path

from inbox.api import agent
from inbox.api.base import new_api

_asking = new_api(urls_namespace="asking", openapi_url=None)
_asking.add_router("/v1", agent.router)

urlpatterns = [
    path("", _asking.urls),
    # What `include` gives, but not yet imported.
    path("", ("inbox.api.urls", None, None)),  # type: ignore[arg-type]
]
