"""The agent card."""

from urllib.parse import quote

from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill

from askhuman import wire
from inbox.protocols.a2a.caller import Address, Caller
from inbox.services.intake import a2a_urls

_DESCRIPTION = "A person. Ask what only a person can answer; the reply may take minutes or hours."


def card_of(address: Address, caller: Caller | None) -> wire.JsonObject:
    """Without a key, every name gets the same card, so nobody learns which routes exist."""
    route = caller and a2a_urls.route_for(caller.agent, address.recipient)
    description = f"{_DESCRIPTION} {route.description if route else ''}".strip()
    segments = [
        address.recipient,
        address.secret,
        address.instance and "instance",
        address.instance,
    ]
    url = a2a_urls.url_of(*(quote(segment, safe="") for segment in segments if segment))
    card = AgentCard(
        name=f"AskHuman: {address.recipient}",
        description=description,
        version="1",
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
            for version in ("1.0", "0.3")
        ],
        capabilities=AgentCapabilities(streaming=True, push_notifications=False),
        default_input_modes=["text/plain", "text/markdown", "application/json", "*/*"],
        default_output_modes=["text/plain", "application/json"],
        skills=[
            AgentSkill(id="ask_human", name="Ask a person", description=description, tags=["human"])
        ],
    )
    if not address.secret:
        card.security_schemes["bearer"].http_auth_security_scheme.scheme = "bearer"
        card.security_requirements.add().schemes.get_or_create("bearer")
    return agent_card_to_dict(card)
