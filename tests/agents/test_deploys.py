"""An agent that is stopped inside a gate, in both clients."""

import signal
import subprocess
import sys

import pytest

from askhuman import AskHumanError
from askhuman.testing import ScriptedHuman
from tests.support.node import PACKAGE, node_command
from tests.support.server import clean_environment

PYTHON = """
import asyncio, signal, sys, threading
from askhuman import HumanCancelled, SyncAskHuman
way = sys.argv[1]
if way == "handled":
    signal.signal(signal.SIGTERM, lambda *_: print("draining"))
gate = SyncAskHuman().require_approval(key="{order}" if way == "keyed" else None)
@gate
def refund(order):
    print("refunded", order)
@gate
async def refund_later(order):
    print("refunded", order)
async def both():
    await asyncio.gather(refund_later("A"), refund_later("B"))
if way == "async":
    asyncio.run(both())
elif way in ("threads", "daemons"):
    for order in "AB":
        threading.Thread(target=refund, args=[order], daemon=way == "daemons").start()
    if way == "daemons":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    threading.Event().wait()
else:
    try:
        refund("A")
    except HumanCancelled:
        print("cancelled")
"""


@pytest.fixture
def launch(variables):
    started = []

    def launch(language, way):
        command = [sys.executable, "-c", PYTHON, way]
        if language == "typescript":
            command = node_command(PACKAGE / "test/stopped-agent.ts", way)
        options = {"env": clean_environment(**variables), "text": True}
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
        return started[-1]

    yield launch
    for process in started:
        process.terminate()
        process.communicate()


@pytest.mark.parametrize(
    ("language", "way", "calls", "status", "printed"),
    [
        ("python", "plain", 1, -signal.SIGTERM, ""),
        ("python", "async", 2, -signal.SIGTERM, ""),
        ("python", "threads", 2, -signal.SIGTERM, ""),
        ("python", "daemons", 2, 3, ""),
        ("python", "handled", 1, 0, "draining\ncancelled\n"),
        ("typescript", "plain", 2, 128 + signal.SIGTERM, ""),
        ("typescript", "handled", 2, 0, "draining\ncancelled\ncancelled\n"),
    ],
)
def test_sigterm_withdraws_and_then_does_what_it_would(
    launch, person, language, way, calls, status, printed
):
    process = launch(language, way)
    person.sees(calls)
    process.terminate()
    assert (process.communicate(timeout=30)[0], process.returncode) == (printed, status)
    assert [one["status"] for one in person.asked()] == ["cancelled"] * calls


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_a_keyed_call_takes_up_its_request_after_a_restart(launch, person, language):
    first = launch(language, "keyed")
    [request] = person.sees()
    first.terminate()
    first.wait(30)
    person.approves(request)
    assert launch(language, "keyed").communicate(timeout=30)[0] == "refunded A\n"
    assert len(person.asked()) == 1


def test_only_a_replayable_step_repeats_its_redemption(sync_human, person, start):
    def gated(**options):
        gate = sync_human.require_approval(name="pay", key=lambda job, amount: job, **options)
        return gate(lambda job, amount: amount)

    step = gated(replayable=True, editable=True)
    done = start(step, "job-1", 90)
    person.approves(arguments={"job": "job-1", "amount": 9})
    assert (done(), step("job-1", 90)) == (9, 9)
    for call, code in ((gated(editable=True), "already_redeemed"), (gated(), "key_reused")):
        with pytest.raises(AskHumanError) as raised:
            call("job-1", 90)
        assert raised.value.code == code
    assert len(person.asked()) == 1


def test_a_scripted_human_lets_a_step_be_replayed_too():
    human = ScriptedHuman(True).sync_client()
    for _ in range(2):
        assert human.authorize("pay", {}, idempotency_key="job", replayable=True)
    with pytest.raises(AskHumanError, match="already been used"):
        human.authorize("pay", {}, idempotency_key="job")


@pytest.mark.parametrize("options", [{"key": "refund"}, {"key": "{id}"}, {"replayable": True}])
def test_a_key_that_cannot_name_a_call_is_refused(options):
    with pytest.raises(TypeError, match="key"):
        ScriptedHuman().sync_client().require_approval(**options)(lambda order: None)
