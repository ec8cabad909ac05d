"""What the service does for `askhuman login`."""

import hashlib

import pytest
from django.test import Client

from tests.support.callers import Agent

A, SECRET = "a@example.com", "made in the terminal"


@pytest.fixture
def code(visitor, tick):
    link = f"/account/agents/login?challenge={hashlib.sha256(SECRET.encode()).hexdigest()}"
    return visitor(A, "member").post(link, {"name": "laptop"}).context["code"]


def exchange(code, secret=SECRET):
    return Client().post("/v1/login", {"code": code, "secret": secret}, "application/json")


def test_a_code_gives_one_key(code):
    granted = exchange(code).json()

    assert Agent.in_process(granted["key"]).ask()["requested_by"] == granted["owner"] == A
    assert "been used" in exchange(code).json()["detail"]


def test_neither_the_code_nor_the_secret_is_enough_alone(code):
    for attempt in (exchange(code, "another terminal's"), exchange("A" * 26), exchange("é")):
        assert attempt.json()["code"] == "wrong_code"
    assert exchange(code).status_code == 200


def test_a_code_expires(code, tick):
    tick(601)

    assert "expired" in exchange(code).json()["detail"]


def test_a_code_dies_when_its_person_is_disabled(code, new_person):
    new_person(A, enabled=False)
    new_person(A, enabled=True)

    assert exchange(code).status_code == 403


def test_only_a_personal_key_revokes_itself(code, agent):
    personal = Agent.in_process(exchange(code).json()["key"])

    assert [one.post("/v1/logout").status_code for one in (agent, personal)] == [403, 200]
    assert [one.try_ask().status_code for one in (agent, personal)] == [201, 401]
