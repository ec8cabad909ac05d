"""The servers behind the gateway, in the configuration and on the settings pages."""

import json

import pytest

from askhuman.text import MASK
from inbox.models import Event, Upstream
from inbox.services.common.errors import Invalid, Unavailable
from inbox.services.configuration import config, upstream_tools, upstreams
from inbox.services.configuration.policy import rules

CRM = {"url": "https://crm.example.com/s/4711abc/mcp", "headers": {"X-Key": "key-4711"}}
TOOLS = "/settings/gateway/tools?name=crm"


def test_secrets_are_encrypted_masked_and_kept_by_a_save_of_what_was_shown(save, boss):
    save(upstreams={"crm": CRM})
    shown = config.view()
    assert shown["upstreams"]["crm"]["url"] == f"https://crm.example.com/{MASK}"
    pages = ("/settings/gateway", "/settings/gateway/edit?name=crm", "/audit")
    visible = [shown, *Upstream.objects.values(), *Event.objects.values("detail")]
    visible += [boss.open(path).text for path in pages]
    assert "key-4711" not in json.dumps(visible)
    assert "4711abc" not in json.dumps(visible)
    assert "Server crm added" in visible[-1]
    save(**shown)
    assert config.current().upstreams["crm"].model_dump(exclude_defaults=True) == CRM
    save()
    assert not Upstream.objects.exists()


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"url": "https://other.example.com/mcp", "headers": {"X-Key": MASK}}, "given again"),
        ({"url": f"https://other.example.com/{MASK}"}, "given again"),
        ({**CRM, "headers": {"X-Key": "env:ASKHUMAN_SECRET_KEY"}}, "on the host"),
        ({**CRM, "headers": {"X-Key": "a\r\nb"}}, "stray character"),
        ({**CRM, "headers": {"Mcp-Session-Id": "a"}}, "sets this header itself"),
        ({"url": "http://crm.example.com/mcp"}, "must start with https://"),
        ({"url": "crm.example.com"}, "whole URL"),
        ({"url": "https://crm.example.com:x/"}, "not a URL"),
        ({"url": "https://me:secret@crm.example.com/"}, "in a header"),
    ],
)
def test_unsafe_or_broken_settings_are_refused(save, given, advice):
    save(upstreams={"crm": CRM})
    with pytest.raises(Invalid, match=advice):
        save(upstreams={"crm": given})


def test_a_variable_is_read_when_it_is_used(save, monkeypatch):
    save(upstreams={"crm": {**CRM, "headers": {"X-Key": "env:CRM_KEY"}}}, on_host=True)
    save(**config.view())
    with pytest.raises(Unavailable, match="CRM_KEY is not set"):
        upstreams.destination(config.current().upstreams["crm"])
    monkeypatch.setenv("CRM_KEY", "k")
    assert upstreams.destination(config.current().upstreams["crm"])[1] == {"x-key": "k"}


def test_each_choice_becomes_a_rule_that_decides_and_spares_the_narrower_ones(
    save, boss, monkeypatch
):
    names = ["read", "pay", "drop", "odd[1]", "other"]
    listed = [{"name": name, "description": "", "hints": []} for name in names]
    monkeypatch.setattr(upstream_tools, "listed", lambda _: listed)
    given = [
        {"name": "large", "action": "crm.pay", "effect": "deny", "when": {"n": {"minimum": 9}}},
        {"name": "trusted", "action": "crm.drop", "effect": "allow", "agent": "bot"},
        {"name": "rest", "action": "crm.*", "effect": "ask", "data_sensitivity": "sensitive"},
    ]
    save(upstreams={"crm": CRM}, rules=given)

    def verdict(tool, n=1):
        return rules.decide(config.current().rules, "bot", f"crm.{tool}", {"n": n})

    page = boss.open(TOOLS).submit(
        {"tool:read": "allow", "tool:pay": "allow", "tool:drop": "deny", "tool:odd[1]": "deny"}
    )
    assert [verdict(name).effect for name in names] == ["allow", "allow", "deny", "deny", "ask"]
    assert (verdict("pay", 10).effect, verdict("odd1").effect) == ("deny", "ask")
    page.submit({"tool:read": "ask"})
    assert (verdict("read").effect, verdict("read").sensitivity) == ("ask", "sensitive")
    assert len(config.current().rules) == 7
