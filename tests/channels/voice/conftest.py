"""Phone calls, against a stand-in that walks the TwiML and signs with Twilio's library."""

import pytest

from tests.channels.voice.cast import PEOPLE, A


@pytest.fixture
def twilio(stand_in):
    return stand_in("voice")


@pytest.fixture
def route(twilio, admin, sink):
    """Rings these people, and a quarter of an hour later posts to a webhook."""

    def route(*emails, people=PEOPLE, max_per_minute=10, **limits):
        steps = [{"channels": ["voice"], "people": list(emails or [A])}]
        steps.append({"after_seconds": 900, "channels": ["hook"]})
        admin.configure(
            channels=[twilio.channel(max_per_minute=max_per_minute), sink.channel()],
            people=people,
            routes={"r": {"steps": steps, **limits}},
        )

    route()
    return route


@pytest.fixture
def ring(twilio, route, agent, tick):
    """Asks, and gives the request and its call, which has been picked up."""

    def ring(*question, **fields):
        request = agent.ask(*question, recipient="r", **fields)
        tick()
        return request, twilio.rung[-1].pick_up()

    return ring
