from pkgutil import resolve_name

from django.http import HttpRequest, HttpResponse
from ninja import Router

router = Router()
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


@router.api_operation(_METHODS, "/v2{path:path}", include_in_schema=False)
def scim(request: HttpRequest, path: str) -> HttpResponse:
    # The library is slow to import, so not at start-up.
    response: HttpResponse = resolve_name("inbox.api.scim.server:serve")(request, path)
    return response
