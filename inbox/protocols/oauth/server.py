"""Serves /oauth/, and the two documents under /.well-known/ that lead a host there."""

from functools import lru_cache

from mcp.server.auth.routes import create_auth_routes, validate_issuer_url
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from pydantic import AnyHttpUrl
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from inbox.protocols.oauth.caller import RESOURCE_METADATA
from inbox.protocols.oauth.provider import ENDPOINT, Provider
from inbox.runtime import threads
from inbox.services.common.errors import NotFound
from inbox.services.configuration import config

_SERVER_METADATA = "/.well-known/oauth-authorization-server"


@lru_cache(maxsize=2)
def _routes(public_url: str) -> dict[str, Route]:
    issuer = AnyHttpUrl(f"{public_url}/oauth")
    try:
        validate_issuer_url(issuer)
    except ValueError:
        raise NotFound("OAuth needs ASKHUMAN_PUBLIC_URL to start with https://.") from None
    routes = create_auth_routes(
        Provider(public_url),
        issuer,
        client_registration_options=ClientRegistrationOptions(enabled=True),
        revocation_options=RevocationOptions(enabled=True),
    )
    return {route.path: route for route in routes}


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    public_url = await threads.pages.run(config.public_url)
    routes, path = _routes(public_url), scope["path"].removeprefix(scope["root_path"]).rstrip("/")
    # Under a sub-path, a host may also look for a document at the root, with the sub-path after it.
    endpoint = path.removeprefix(RESOURCE_METADATA).removeprefix(scope["root_path"])
    if path.startswith(RESOURCE_METADATA) and ENDPOINT.fullmatch(endpoint):
        described = {
            "resource": public_url + endpoint,
            "resource_name": "AskHuman",
            "authorization_servers": [f"{public_url}/oauth"],
            "bearer_methods_supported": ["header"],
        }
        return await JSONResponse(described)(scope, receive, send)
    name = _SERVER_METADATA if path.startswith(_SERVER_METADATA) else path.removeprefix("/oauth")
    if name not in routes:
        raise NotFound("There is nothing at this URL.")
    return await routes[name].handle(scope, receive, send)
