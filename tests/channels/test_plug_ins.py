"""Adapters from other packages, and channels whose adapter is missing or broken."""

import hmac
import json
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.test import Client

from adapters import registry
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config
from inbox.services.delivery import channels
from tests.support.server import ROOT
from tests.support.vendors.base import Message, Vendor, as_json

KEY = "a-key-for-the-pager"
PERSON = "a@example.com"


class PagingService(Vendor):
    def channel(self):
        return {"id": "pages", "type": "pager", "settings": {"api_url": self.url, "key": KEY}}

    def serve(self, call):
        self.messages.append(Message(call.json["to"], call.json["text"], secrets.token_hex(4)))
        return as_json({"id": self.messages[-1].id})

    def reply(self, web, message, text, *, sender=None, key=KEY):
        reply = {"id": secrets.token_hex(4), "page": message.id, "text": text}
        body = json.dumps({**reply, "from": sender or message.to}).encode()
        signature = hmac.digest(key.encode(), body, "sha256").hex()
        return web.post("/api/pager/pages", content=body, headers={"Signature": signature})


@pytest.fixture
def pager():
    with PagingService() as server:
        yield server


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A folder into which the example package has been built and installed."""
    folder = tmp_path_factory.mktemp("site-packages")
    install = [sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-cache", "--quiet"]
    source = Path(__file__).with_name("pager")
    subprocess.run([*install, "--python", sys.executable, "--target", folder, source], check=True)
    return folder


@pytest.fixture
def packages(installed, tmp_path, monkeypatch):
    """A copy of that folder, which this process imports from. Call `restart` after a change."""
    folder = shutil.copytree(installed, tmp_path / "site-packages")
    monkeypatch.syspath_prepend(folder)
    restart()
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
    restart()


def restart():
    sys.modules.pop("askhuman_pager", None)
    for cached in (registry.installed, registry._load, registry.contact_kinds):
        cached.cache_clear()


def paging(pager, *others):
    step = {"channels": ["pages", *(one["id"] for one in others)], "people": [PERSON]}
    return {
        "channels": [pager.channel(), *others],
        "people": [{"email": PERSON, "pager_id": "#42"}],
        "routes": {"ops": {"steps": [step]}},
    }


def test_an_installed_package_sends_and_takes_replies(installed, new_service, pager):
    service = new_service(PYTHONPATH=str(installed))
    service.serve()
    saved = service.admin.configure(**paging(pager))
    request = service.agent.ask("Restart the database?", kind="approval", recipient="ops")
    message = pager.message_to("42")

    assert KEY not in json.dumps(saved)
    assert "Restart the database?" in message.text
    assert pager.reply(service.agent, message, "Approve", key="another").status_code == 403
    assert "not among" in pager.reply(service.agent, message, "Approve", sender="43").text
    assert pager.reply(service.agent, message, "Approve").text == "Approved."
    response = service.agent.read(request)["response"]
    assert response["approved"]
    assert (response["respondent"], response["source"]) == (PERSON, "pager")


@pytest.fixture
def browser_of_admin(new_person):
    client = Client()
    client.force_login(new_person("admin@example.com", role="admin"))
    return client


def test_the_pages_are_drawn_from_the_adapter(packages, pager, admin, send, browser_of_admin):
    admin.configure(**paging(pager))
    request, message = send(pager, recipient="ops")
    pager.reply(admin, message, "Go on")

    def page(path):
        return browser_of_admin.get(path, follow=True).text

    assert "Pages each person named" in page("/settings/channels/new")
    assert "http://testserver/api/pager/pages" in page("/settings/channels/edit?name=pages")
    assert "On the back of the pager." in page("/settings/people/new")
    assert "by pager" in page(f"/requests/{request['id']}")


def test_an_address_is_checked_by_its_adapter(packages, admin):
    refusal = admin.try_configure(people=[{"email": PERSON, "pager_id": "forty"}])

    assert "people[0].pager_id: a pager id is a number" in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (None, "No adapter for pager is installed"),
        ("import a_missing_library", "a_missing_library"),
        ("raise SystemExit(3)", "could not be loaded"),
        ("Pager = 1", "not a subclass of Adapter"),
        ("from adapters.base import Adapter as Pager", "does not define label"),
    ],
)
def test_a_channel_without_its_adapter_is_broken_and_stops_nothing_else(
    source, reason, packages, pager, mail, admin, agent, tick, listening, browser_of_admin
):
    admin.configure(**paging(pager, mail.channel()))
    earlier = agent.ask(recipient="ops")
    module = packages / "askhuman_pager/__init__.py"
    working = module.read_text()
    if source:
        module.write_text(source)
    else:
        packages.rename(packages.with_name("away"))
    restart()

    request = agent.ask(recipient="ops")
    tick()
    listening.supervisor.update()
    assert agent.cancel(earlier).status_code == 200
    assert (len(mail.messages), pager.calls) == (2, [])
    assert not agent.read(request)["unreached"]

    channel = config.current().channel("pages")
    assert reason in channels.health(channel).problem
    with pytest.raises(Invalid, match=reason):
        channels.send_test(channel)
    assert reason in browser_of_admin.get("/settings/channels").text
    for path in (
        "/settings/channels/new",
        "/settings/channels/edit?name=pages",
        "/settings/people",
    ):
        assert browser_of_admin.get(path).status_code == 200

    # The rest can still be saved, and nothing of the channel's or the person's is lost.
    shown = admin.get("/api/admin/config").json()
    assert KEY not in json.dumps(shown)
    admin.configure(**{**shown, "retention_days": 30})
    if source:
        module.write_text(working)
    else:
        packages.with_name("away").rename(packages)
    restart()
    agent.ask(recipient="ops")
    tick()
    assert pager.calls[-1].headers["authorization"] == KEY
    assert pager.messages[-1].to == "42"


def test_a_new_channel_of_an_unknown_type_is_refused(admin):
    detail = admin.try_configure(channels=[{"id": "a", "type": "emial"}]).json()["detail"]

    assert detail.startswith("channels[0].type: No adapter for emial is installed.")
    assert "email" in detail


def test_a_package_cannot_take_over_one_of_our_types(packages):
    [entry_points] = packages.glob("*.dist-info/entry_points.txt")
    entry_points.write_text(f"[{registry.GROUP}]\nemail = askhuman_pager:Pager\n")
    restart()

    assert registry.adapter_class("email").label == "Email"


def test_other_paths_under_the_api_are_not_taken_for_webhooks(admin):
    assert admin.post("/api/nobody/pages").status_code == 404
    assert admin.get("/api/admin/nothing").status_code == 404


def test_listing_the_adapters_loads_no_providers_library():
    script = (
        "import sys; from adapters import registry\n"
        "registry.installed(); print('adapters.email' in sys.modules)\n"
        "registry.contact_kinds()\n"
        "print(sys.modules.keys() & {'httpx', 'phonenumbers', 'slack_sdk', 'twilio'})"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)

    assert printed.split() == ["False", "set()"]
