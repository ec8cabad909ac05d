"""Other people's agents and frameworks, each in an environment of its own."""

import pytest

from tests.agents.conftest import asker, person, start, variables  # noqa: F401
from tests.hosts.model import Model


@pytest.fixture
def model():
    with Model() as model:
        yield model
