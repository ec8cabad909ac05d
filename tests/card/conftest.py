import pytest
from django.test import Client

from inbox.models import Delivery, Request
from inbox.services.lifecycle import links, outbox
from tests.card.visitor import Visitor


@pytest.fixture
def sign_in(new_person):
    """Makes visitors who are signed in."""

    def sign_in(email="oncall@example.com", **fields):
        client = Client(enforce_csrf_checks=True)
        client.force_login(new_person(email, **fields))
        return Visitor(client)

    return sign_in


@pytest.fixture
def oncall(sign_in):
    return sign_in()


@pytest.fixture
def stranger(installation):
    return Visitor(Client(enforce_csrf_checks=True))


@pytest.fixture
def link_to(installation):
    """Makes a request's reply link: a person's own, or a shared one."""

    def link_to(request, person=None, channel="hook"):
        stored = Request.objects.get(pk=request["id"])
        delivery = outbox.new_delivery(
            stored, channel, outbox.NOTICE_PATIENCE, Delivery.Kind.NOTICE, person=person
        )
        delivery.due_at = None
        delivery.save()
        return links.reply_url(delivery).removeprefix("http://testserver")

    return link_to
