import pytest

from tests.gateway.rig import Shop, open_requests


@pytest.fixture(scope="session")
def caller(_shared_service):
    return _shared_service.new_agent()


@pytest.fixture
def tidy(service, caller):
    yield
    for request in open_requests(caller):
        caller.cancel(request)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def shop_url(shop):
    with shop.over_http() as url:
        yield url
