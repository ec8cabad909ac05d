import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from askhuman.text import MASK
from inbox.models import Person
from inbox.services.configuration import config
from inbox.services.configuration.policy import rules
from tests.support.sinks import WEBHOOK_SECRET

TEXT = '{\n  "routes": {"ops": {"description": "Zürich"}}\n}\n'


@pytest.fixture
def file(tmp_path):
    def file(content):
        content = json.dumps(content) if isinstance(content, dict) else content
        path = tmp_path / "given.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file


class TestFromFile:
    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
    def test_as_editors_save_it(self, run, file, encoding):
        done = run("configure", "--from-file", file(TEXT.replace("\n", "\r\n").encode(encoding)))
        assert done.out == "Saved 0 channels, 1 route and 0 rules.\n"
        shown = json.loads(run("configure", "--show").out)
        assert shown["routes"] == {"ops": {"description": "Zürich"}}

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (TEXT.encode("cp1252"), "line 2: this is not UTF-8"),
            ('{\n "rules": [],\n}', "line 2, column 13: JSON allows no comma"),
            ('{\n // ours\n "rules": []}', "line 2, column 2: JSON has no comments"),
            ("{\u201crules\u201d: []}", "straight double quotes"),
            ('{"rules": [{"effect": "deny", "effect": "allow"}]}', "rules[0].effect is given more"),
            ('{"retention_days": NaN}', "retention_days must be a finite number"),
            ('{"retention_days": 1.5}', "retention_days: Input should be a valid integer"),
            ('{"retention_days": 0.0}', "retention_days: Input should be greater"),
            ('{"routes": {"on call": []}}', "'on call' cannot be a name"),
            ("\n", "is empty"),
            ("[]", "one JSON object"),
            pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ],
    )
    def test_a_slip_is_named_and_changes_nothing(self, run, save, file, content, message):
        save(routes={"kept": []})
        done = run("configure", "--from-file", file(content))
        assert (done.status, message in done.err) == (1, True), done.err
        assert list(config.current().routes) == ["kept"]

    def test_whole_numbers_may_have_a_point(self, run, file):
        given = {
            "routes": {"ops": {"quorum": 2.0}},
            "people": [{"email": "a@example.com"}, {"email": "b@example.com"}],
            "retention_days": 30.0,
        }
        run("configure", "--from-file", file(given))
        assert (config.current().routes["ops"].quorum, config.current().retention_days) == (2, 30)

    def test_says_what_it_removes_and_a_terminal_is_asked_first(self, run, save, file, sink):
        save(
            channels=[sink.channel()],
            routes={"kept": [], "ops": []},
            rules=[{"name": "no-drops", "action": "drop", "effect": "deny"}],
            people=[{"email": "a@example.com"}],
        )
        before = config.view()
        command = ("configure", "--from-file", file({"routes": {"kept": []}, "people": []}))
        removed = "the channel hook, the route ops, the rule no-drops, a@example.com's access"

        assert f"The file removes {removed}." in run(*command, "--dry-run", terminal=True).out
        assert "Nothing was saved" in run(*command, typed=[""], terminal=True).out
        assert config.view() == before
        run(*command, typed=["y"], terminal=True)
        assert list(config.current().routes) == ["kept"]
        assert "removes the route kept" in run("configure", "--from-file", file({})).out
        assert config.current().routes == {}

    def test_a_missing_file(self, run, tmp_path):
        assert "No such file" in run("configure", "--from-file", tmp_path / "none.json").err

    def test_standard_input_and_a_dry_run(self, run):
        text = '{"people": [{"email": "a@example.com"}], "routes": {"ops": []}}'
        assert "would save" in run("configure", "--from-file", "-", "--dry-run", typed=[text]).out
        assert (config.current().routes, Person.objects.count()) == ({}, 0)
        run("configure", "--from-file", "-", typed=[text])
        assert (list(config.current().routes), Person.objects.count()) == (["ops"], 1)

    def test_warns_of_links_that_no_phone_can_open(self, run, file, settings, sink):
        email = {"host": "smtp.example.com", "from": "ask@example.com"}
        path = file({"channels": [{"id": "mail", "type": "email", "settings": email}]})
        assert run("configure", "--from-file", path).err == ""
        settings.PUBLIC_URL = "http://127.0.0.1:8765"
        assert "ASKHUMAN_PUBLIC_URL" in run("configure", "--from-file", path).err
        assert run("configure", "--from-file", file({"channels": [sink.channel()]})).err == ""

    def test_warns_of_buttons_that_nobody_may_press(self, run, file):
        bot = {"type": "telegram_polling", "settings": {"bot_token": "1:a", "chat_id": "5"}}
        given = {
            "channels": [{"id": "bot", **bot}],
            "people": [{"email": "a@example.com", "telegram_id": 5}],
            "routes": {
                "open": ["bot"],
                "named": {"steps": [{"channels": ["bot"], "people": ["a@example.com"]}]},
            },
        }
        warned = run("configure", "--from-file", file(given), "--dry-run").err
        assert re.findall(r"route (\w+) uses bot, whose buttons nobody", warned) == ["open"]

    def test_warns_of_routes_that_reach_nobody(self, run, file):
        email = {"host": "smtp.example.com", "from": "ask@example.com"}
        given = {
            "channels": [{"id": "mail", "type": "email", "settings": email}],
            "default_channels": ["mail"],
            "people": [{"email": "a@example.com", "enabled": False}],
            "routes": {"ops": {"steps": [{"people": ["a@example.com"]}]}},
        }
        warnings = run("configure", "--from-file", file(given)).err
        assert "default route uses mail, which has no destination" in warnings
        assert "ops asks a@example.com, who is disabled" in warnings


class TestEdit:
    @pytest.fixture
    def editor(self, monkeypatch, tmp_path):
        """Sets an editor that makes one replacement each time that it is opened."""

        def editor(*replacements):
            script = (
                "import pathlib, sys; file = pathlib.Path(sys.argv[1]); text = file.read_text();"
                f"pair = next(one for one in {replacements} if one[0] in text);"
                "file.write_text(text.replace(*pair))"
            )
            monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-S", "-c", script]))

        monkeypatch.delenv("VISUAL", raising=False)
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
        return editor

    def test_saves_keeps_secrets_and_leaves_no_file(self, run, save, sink, editor, tmp_path):
        save(channels=[sink.channel()])
        editor(('"retention_days": null', '"retention_days": 7'))
        assert run("configure", "--edit").status == 0
        assert config.current().retention_days == 7
        assert config.current().channel("hook").settings["secret"] == WEBHOOK_SECRET
        assert not list(tmp_path.iterdir())

    def test_a_refused_edit_is_kept_privately(self, run, editor):
        editor(('"retention_days": null', '"retention_days": -7'))
        done = run("configure", "--edit")
        kept = Path(re.search(r"--from-file (\S+)", done.err)[1])
        assert (done.status, "retention_days: " in done.err) == (1, True)
        assert (json.loads(kept.read_text())["retention_days"], kept.stat().st_mode & 0o77) == (
            -7,
            0,
        )

    def test_a_terminal_gets_to_mend_it(self, run, editor):
        editor(('"retention_days": null', '"retention_days": -7'), ("-7", "7"))
        assert run("configure", "--edit", typed=[""], terminal=True).status == 0
        assert config.current().retention_days == 7

    def test_does_not_overwrite_a_change_made_meanwhile(self, run, save, editor, monkeypatch):
        def slow_editor(file):
            save(routes={"theirs": []})
            file.write_text('{"routes": {"mine": []}}')

        monkeypatch.setattr("inbox.management.commands.configure._run_editor", slow_editor)
        done = run("configure", "--edit")
        assert "Someone else changed" in done.err
        assert "Your edit is kept" in done.err
        assert list(config.current().routes) == ["theirs"]

    def test_an_editor_that_fails_saves_nothing(self, run, editor, monkeypatch, tmp_path):
        monkeypatch.setenv("EDITOR", "false")
        assert "ended with status 1" in run("configure", "--edit").err
        assert not list(tmp_path.iterdir())


class TestQuestions:
    @pytest.fixture
    def converse(self, run, monkeypatch):
        """Answers each question by how it starts, and the rest with Enter."""

        def converse(*arguments, answers):
            def answer(prompt):
                asked.append(prompt.strip())
                assert len(asked) < 40, asked
                starts = (one for one in answers if asked[-1].lower().startswith(one.lower()))
                given = answers.get(next(starts, None), "")
                return given.pop(0) if isinstance(given, list) else given

            def hidden(prompt):
                converse.hidden.append(prompt)
                return answer(prompt)

            asked, converse.hidden = [], []
            monkeypatch.setattr("builtins.input", answer)
            monkeypatch.setattr("inbox.management.prompts.getpass", hidden)
            return run("configure", *arguments, terminal=True)

        return converse

    def test_sets_up_and_tests_a_channel(self, converse, sink):
        answers = {"Which": "webhook", "URL": ["nowhere", sink.url], "Signing": WEBHOOK_SECRET}
        done = converse(answers=answers)
        assert "url: it must start with https://" in done.out
        assert "The test was sent" in done.out
        assert len(sink.calls) == 1
        assert config.current().default_channels == ["webhook"]
        assert config.current().channel("webhook").settings["secret"] == WEBHOOK_SECRET
        assert any("secret" in prompt.lower() for prompt in converse.hidden)
        assert WEBHOOK_SECRET not in done.out + "".join(converse.hidden)

    def test_changes_an_existing_channel_only_when_told_to(self, converse, save, sink):
        save(channels=[sink.channel()])
        answers = {"A name": ["hook", "other"], "URL": f"{sink.url}/2", "Signing": WEBHOOK_SECRET}
        converse("--channel", "webhook", answers=answers)
        assert [one.settings["url"] for one in config.current().channels] == [
            sink.url,
            f"{sink.url}/2",
        ]
        answers = {"A name": "hook", "hook exists": "y", "Use it": "y"}
        assert converse("--channel", "webhook", answers=answers).status == 0
        assert MASK in converse.hidden[-1]
        assert config.current().channel("hook").settings == sink.channel()["settings"]
        assert config.current().default_channels == ["other", "hook"]

    def test_a_failed_test_says_why_and_keeps_the_channel(self, converse, sink):
        sink.replies.append(403)
        done = converse(
            "--channel", "webhook", answers={"URL": sink.url, "Signing": WEBHOOK_SECRET}
        )
        assert (done.status, "is saved, but the test failed" in done.err) == (1, True)
        assert "403" in done.err

    @pytest.mark.parametrize(
        ("name", "meant"), [("slack", "slack_socket"), ("telegram", "telegram_polling")]
    )
    def test_chat_apps_get_direct_replies(self, converse, sink, name, meant):
        answers = {
            "Bot token": {"slack": "xoxb-1-abcdefghij", "telegram": "123456:" + "a" * 35}[name],
            "App": "xapp-1-abcdefghij",
            "Chat": "-100123",
            "Channel": "C0123456789",
            "Who may": {"slack": "U01234567, U07654321", "telegram": "11, 22"}[name],
            "Change the advanced": "y",
            "API": sink.url,
            "Send a test": "n",
        }
        assert converse("--channel", name, answers=answers).status == 0
        channel = config.current().channel(name)
        assert (channel.type, len(channel.settings["allowed_user_ids"])) == (meant, 2)

    def test_with_nobody_to_answer_it_says_what_to_use(self, run):
        done = run("configure")
        assert (done.status, "--from-file" in done.err) == (1, True)


FREE = {"requires_hitl": False}


def catalog(**tools):
    labels = {"cost": "high", "data_sensitivity": "sensitive"}
    listed = [
        {"tool_id": name, "name": name, "governance": {**labels, **governance}, "auth": None}
        for name, governance in tools.items()
    ]
    return {"plugins": [{"plugin_id": "bank", "version": "1", "tools": listed}]}


def effect_on(name):
    return rules.decide(config.current().rules, "default", name, {}).effect


class TestCatalog:
    def test_makes_rules_and_lists_what_runs_unasked(self, run, file):
        tools = {
            "bank-pay": {"requires_hitl": True},
            "bank-*": FREE,
            "bank-get[0]": {**FREE, "cost": "low"},
        }
        done = run("configure", "--from-catalog", file(catalog(**tools)))
        assert done.out.splitlines()[:3] == [
            "2 of 3 tools would run unasked.",
            "  bank-* (high cost, sensitive data)",
            "  bank-get[0] (low cost, sensitive data)",
        ]
        assert [effect_on(name) for name in tools] == ["ask", "allow", "allow"]
        assert [effect_on(name) for name in ("bank-close", "bank-get0")] == ["ask", "ask"]
        assert config.current().rules[0].data_sensitivity == "sensitive"

    def test_a_tool_that_does_not_say_asks(self, run, file):
        done = run("configure", "--from-catalog", file(catalog(pay={}, send={"approval": True})))
        assert "0 of 2 tools would run unasked" in done.out
        assert [effect_on(name) for name in ("pay", "send")] == ["ask", "ask"]

    def test_the_admins_own_rules_come_first_and_are_owned_up_to(self, run, save, file):
        own = [
            {"name": "never", "action": "*-close", "effect": "deny"},
            {"name": "trusting", "action": "*-pay", "effect": "allow"},
        ]
        save(rules=own)
        tools = {"bank-pay": {"requires_hitl": True}, "bank-close": FREE}
        done = run("configure", "--from-catalog", file(catalog(**tools)))
        assert "1 of 2 tools would run unasked.\n  bank-pay (by your rule trusting)" in done.out
        assert effect_on("bank-close") == "deny"

    def test_a_new_catalog_replaces_the_old_but_not_what_was_tightened(self, run, save, file):
        run("configure", "--from-catalog", file(catalog(pay={}, get={}, old={})))
        view = config.view()
        view["rules"][0]["route"], view["rules"][1]["effect"] = "ops", "deny"
        save(**{**view, "routes": {"ops": []}})
        done = run(
            "configure", "--from-catalog", file(catalog(pay={"requires_hitl": True}, get={}))
        )
        assert "removed: catalog:old" in done.out
        found = [(rule.action, rule.effect, rule.route) for rule in config.current().rules]
        assert found == [("pay", "ask", "ops"), ("get", "deny", None)]

    def test_a_terminal_is_asked_first(self, run, file):
        run("configure", "--from-catalog", file(catalog(pay=FREE)), typed=[""], terminal=True)
        run("configure", "--from-catalog", file(catalog(pay={})), "--dry-run")
        assert config.current().rules == []

    @pytest.mark.parametrize(
        ("given", "message"),
        [
            (catalog(pay={"cost": "free"}), "plugins[0].tools[0].governance.cost"),
            (catalog(pay={"requires_hitl": None}), "governance.requires_hitl"),
            (catalog(pay={"require_hitl": True}), "write requires_hitl"),
            ({"plugins": catalog(pay={})["plugins"] * 2}, "'pay' more than once"),
            ({"rules": []}, "plugins is required"),
        ],
    )
    def test_a_bad_one_is_refused(self, run, file, given, message):
        assert message in run("configure", "--from-catalog", file(given)).err
        assert config.current().rules == []


class TestEffects:
    SILENCED = "Nobody will be notified of requests on the default route"

    @pytest.fixture
    def without_default(self, save, sink, file):
        save(channels=[sink.channel()], default_channels=["hook"])
        return file({"channels": [sink.channel()]})

    def test_are_shown_first_and_a_terminal_is_asked(self, run, without_default):
        for done in (
            run("configure", "--from-file", without_default, "--dry-run"),
            run("configure", "--from-file", without_default, typed=[""], terminal=True),
        ):
            assert self.SILENCED in done.out
        assert config.current().default_channels == ["hook"]

    def test_a_script_is_told_once_and_goes_on(self, run, without_default):
        done = run("configure", "--from-file", without_default)
        assert (done.status, done.out.count(self.SILENCED)) == (0, 1)
        assert config.current().default_channels == []

    @pytest.mark.parametrize(("typed", "left"), [(["y"], []), (["n", "n"], ["hook"])])
    def test_an_edit_is_asked_about(self, run, without_default, monkeypatch, tmp_path, typed, left):
        monkeypatch.setenv("VISUAL", f"cp {without_default}")
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
        assert self.SILENCED in run("configure", "--edit", typed=typed, terminal=True).out
        assert config.current().default_channels == left
