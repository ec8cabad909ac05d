"""What each release stored still opens, whole. `record.py` makes the data."""

import gzip
import json
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from django.core.management import call_command

from tests.releases.record import (
    ADMIN,
    APPROVERS,
    PASSWORD,
    PAYMENT,
    TRAIL,
    UNSEEN,
    post_form,
    read,
)
from tests.support.callers import Admin, Agent, body_of
from tests.support.voting import approve_signed_in

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/export.gz"))
WRONG_KEY = "another-key-that-is-quite-long-enough-to-be-one"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

_STORED = """
import json
from django.db import connection
from inbox.models import Channel
from inbox.services.configuration import config
with connection.cursor() as cursor:
    cursor.execute({trail!r})
    trail = cursor.fetchall()
settings = {{one.id: one.settings for one in config.current().channels}}
print(json.dumps([trail, settings, repr(list(Channel.objects.values()))]))
"""
# An approval lasts hours, so it is redeemed on the day that it was given.
_REDEEM_THEN = """
from datetime import datetime
from django.test import override_settings
from inbox.models import clock
from tests.support.callers import Agent
agent = Agent.in_process({agent_key!r})
for name, call in (("unspent", ("pay", {{"n": 3}})), ("allowed", ("drop_rows", {{"n": 1, "dry": True}}))):
    for _ in range(2):
        with override_settings(ALLOWED_HOSTS=["*"]), clock.set_to(datetime.fromisoformat({at!r})):
            print(agent.redeem({requests!r}[name], *call).status_code)
"""  # noqa: E501


def told_by(release, store):
    return json.loads(gzip.decompress((release / f"told-{store}.json.gz").read_bytes()))


def within(now, then):
    """`now`, less the fields that releases have added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: within(now[name], then[name]) for name in now if name in then}
    if isinstance(now, list) and isinstance(then, list):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def check_refuses_wrong_key(service, *command):
    done = service.run(*command, check=False, ASKHUMAN_SECRET_KEY=WRONG_KEY)
    assert done.returncode
    assert "The secret key does not match this database" in done.stderr
    assert "Traceback" not in done.stderr


def check_is_whole(service, told):
    assert "sealed, 0 too new" in service.run("audit", "verify").stdout
    service.serve()
    with (
        Agent.over_http(service.url, told["agent_key"]) as agent,
        Admin.over_http(service.url, told["admin_key"]) as admin,
    ):
        for path, then in told["replies"].items():
            assert within(read(path, agent, admin), then) == then, path
        check_stored(service, told)
        check_people_and_keys(service, told)
        check_carries_on(service, told, agent)
        check_configuration_can_be_changed(admin, told)


def check_stored(service, told):
    trail, settings, rows = json.loads(service.shell(_STORED.format(trail=TRAIL)))
    assert trail[: len(told["trail"])] == told["trail"]
    assert settings == told["settings"]
    assert "-secret" not in rows
    assert settings["hook"]["secret"] not in rows
    if "unseen" in told:  # 0.1.0 had none of these
        assert json.loads(service.shell(UNSEEN)) == told["unseen"]


def check_people_and_keys(service, told):
    with Agent.over_http(service.url, told["revoked_key"]) as revoked:
        assert revoked.try_ask().status_code == 401
    with httpx.Client(base_url=service.url) as browser:
        assert post_form(browser, "/sign-in", email=ADMIN, password=PASSWORD).is_redirect
        assert "Channel mail added" in browser.get("/audit?type=config.changed").text
        if "board" in told["replies"]["/api/admin/config"]["routes"]:  # only 0.1.0 took this one
            assert "needs 20 approvals, and only 3" in browser.get("/settings/routes").text


def check_carries_on(service, told, agent):
    requests, links = told["requests"], told["links"]
    again = agent.ask(key="once", timeout_seconds=None, metadata=PAYMENT)
    assert again["id"] == requests["open"]["id"]
    assert agent.redeem(requests["spent"], "pay", {"n": 2}).status_code == 409
    assert service.shell(_REDEEM_THEN.format(**told)).split() == ["200", "409"] * 2

    body_of(httpx.post(service.url + links["open"], json={"answer": "Yes"}))
    assert agent.read(requests["open"])["response"]["answer"] == "Yes"
    assert approve_signed_in(service, APPROVERS[1], service.url + links["voting"]).is_success
    redeemed = body_of(agent.redeem(requests["voting"], "pay", PAYMENT))
    assert redeemed["response"]["approvers"] == APPROVERS
    verdicts = [agent.ask_to_run("drop_rows", {"n": n, "dry": True}) for n in (2, 200)]
    assert [one["response"]["approved"] for one in verdicts] == [True, False]


def check_configuration_can_be_changed(admin, told):
    """Though 0.1.0's holds a quorum and a rule that would now be refused."""
    then = told["replies"]["/api/admin/config"]
    now = admin.configure(**{**then, "retention_days": 30000})
    assert list(now["routes"]) == list(then["routes"])
    assert (now["rules"], now["retention_days"]) == (then["rules"], 30000)


def dump_of(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


@each_release
def test_a_data_directory_opens(release, new_service):
    service = new_service(production=False)
    with tarfile.open(release / "data-dir.tar.gz") as archive:
        archive.extractall(service.data_dir, filter="data")
    before = dump_of(service.data_dir / "askhuman.sqlite3")
    check_refuses_wrong_key(service, "configure", "--show")
    assert dump_of(service.data_dir / "askhuman.sqlite3") == before
    check_is_whole(service, told_by(release, "sqlite"))


@each_release
def test_a_postgresql_database_opens(release, new_service, postgres):
    told = told_by(release, "postgresql")
    service = new_service(production=True, ASKHUMAN_SECRET_KEY=told["secret_key"])
    url = service.environment["ASKHUMAN_DATABASE_URL"]
    subprocess.run(
        [postgres.programs / "psql", "--quiet", "--no-psqlrc", "--set=ON_ERROR_STOP=1", url],
        input=gzip.decompress((release / "postgresql.sql.gz").read_bytes()),
        stdout=subprocess.DEVNULL,
        check=True,
    )
    check_refuses_wrong_key(service, "configure", "--show")
    check_is_whole(service, told)


@pytest.mark.both_stores
@each_release
def test_an_export_opens(release, new_service):
    told = told_by(release, "sqlite")
    service = new_service(ASKHUMAN_SECRET_KEY=told["secret_key"])
    check_refuses_wrong_key(service, "import", release / "export.gz")
    service.run("import", release / "export.gz")
    check_is_whole(service, told)


def test_a_release_is_stored_and_the_migrations_match_the_models(db):
    assert RELEASES
    call_command("makemigrations", check=True, dry_run=True)
