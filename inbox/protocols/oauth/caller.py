"""Who is calling /mcp or the gateway."""

from urllib.parse import quote

from starlette.types import Scope

from inbox.models import Agent
from inbox.protocols.endpoint import bearer_key
from inbox.services.accounts import keys, oauth
from inbox.services.common.errors import Unauthorized
from inbox.services.configuration import config

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"


def mcp_agent(scope: Scope) -> Agent:
    """By its key or its access token. A refusal tells the host where to sign in."""
    path = scope["path"].removeprefix(scope["root_path"]).rstrip("/")
    try:
        secret = bearer_key(scope)
        if secret.startswith(oauth.PREFIX):
            return oauth.authenticate(secret, path)
        return keys.authenticate_agent(secret)
    except Unauthorized as refusal:
        address = config.public_url() + RESOURCE_METADATA + quote(path)
        refusal.challenge = f'Bearer resource_metadata="{address}"'
        raise
