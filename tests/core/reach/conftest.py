import pytest

from tests.core.reach.cast import PEOPLE, person
from tests.support.vendors.push import PushService


@pytest.fixture
def save(admin, mail, sink, tick):
    def save(*steps, teams=None, default=(), more=(), people=PEOPLE, flood=0, **route):
        admin.configure(
            channels=[mail.channel(max_per_minute=flood), sink.channel(), *more],
            default_channels=list(default),
            people=people,
            teams=teams or {},
            routes={"ops": {"steps": list(steps), **route}} if steps else {},
        )
        tick(11, work=False)  # so that what is asked next is not taken to have raced the change

    save()
    return save


@pytest.fixture
def work(tick):
    def work(seconds=0):
        """One channel's notices can call for another's, which the next tick finds."""
        for pause in (seconds, 0, 0):
            tick(pause)

    return work


@pytest.fixture
def ask(agent, work):
    def ask(recipient="ops", **fields):
        request = agent.ask(recipient=recipient, **fields)
        work()
        return request

    return ask


@pytest.fixture
def mailed(mail):
    return lambda: sorted(envelope.rcpt_tos[0] for envelope in mail.envelopes)


class Phones(dict):
    def __init__(self, service):
        self.service = service

    def give(self, *emails):
        self.update({email: self.service.add_device(person(email)) for email in emails})

    @property
    def rang(self):
        pushes = ((email, one) for email, browser in self.items() for one in browser.pushes)
        return sorted(email for email, one in pushes if not one.data.get("ended"))


@pytest.fixture
def phones(save):
    with PushService() as service:
        yield Phones(service)
