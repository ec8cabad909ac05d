import pytest

from tests.support.vendors.push import PushService


@pytest.fixture
def pushes():
    with PushService() as service:
        yield service
