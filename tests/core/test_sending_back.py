import pytest

from askhuman import wire
from inbox.models import Agent, Person
from inbox.services.browsing import comments
from inbox.services.common.errors import Forbidden
from inbox.services.intake import calls
from inbox.services.lifecycle import answers, presence, reading, sending_back, settling
from inbox.services.lifecycle.access import Responder
from tests.support.callers import body_of

ANA, BEN, CAT = (f"{name}@example.com" for name in ("ana", "ben", "cat"))
OPS = {"steps": [{"people": [ANA, BEN], "channels": ["mail"]}]}


@pytest.fixture(autouse=True)
def configure(admin, mail):
    def configure(ops=OPS, **more):
        people = [{"email": one} for one in (ANA, BEN, CAT)]
        admin.configure(people=people, channels=[mail.channel()], routes={"ops": ops}, **more)

    configure()
    return configure


def send_back(request, question="Which order?", by=ANA):
    responder = Responder.in_browser(Person.objects.get(email=by))
    sending_back.send_back(reading.get(request["id"]), responder, question)
    return request


def test_the_agent_gets_the_question_and_no_decision(agent):
    told = agent.read(send_back(agent.ask_to_run("refund", {})))

    assert (told["status"], told["response"]) == ("cancelled", None)
    assert told["cancellation"] == {"by": "person", "reason": "Which order?", "question": True}


def test_it_takes_the_right_to_answer_and_an_open_request(agent):
    request = agent.ask(recipient="ops")

    with pytest.raises(Forbidden):
        send_back(request, by=CAT)
    send_back(send_back(request))
    with pytest.raises(settling.Ended, match="sent back"):
        send_back(request, "Why?", by=BEN)


def test_the_revision_returns_to_that_person_once(agent, mail, tick, sees):
    first = send_back(agent.ask("Refund?", recipient="ops"))

    revised = agent.ask("Refund A-1?", recipient="ops", follows=first["id"])
    tick()

    assert revised["follows"] == first["id"]
    assert (len(mail.to(ANA)), len(mail.to(BEN)), sees(BEN, revised)) == (1, 0, False)
    assert sees(BEN, agent.ask("Another?", recipient="ops", follows=first["id"]))


def test_later_steps_still_come(configure, agent, tick, sees):
    configure({"steps": [*OPS["steps"], {"after_seconds": 60, "people": [CAT]}]})
    revised = agent.ask(recipient="ops", follows=send_back(agent.ask(recipient="ops"))["id"])

    tick(61)

    assert sees(CAT, revised)


@pytest.mark.parametrize("ops", [{"steps": [{"people": [BEN]}]}, {**OPS, "quorum": 2}])
def test_it_is_no_way_round_a_route(configure, agent, sees, ops):
    first = send_back(agent.ask_to_run("refund", {}, recipient="ops"))
    configure(ops)

    assert sees(BEN, agent.ask_to_run("refund", {}, recipient="ops", follows=first["id"]))


def test_a_second_try_is_recognised_without_follows(agent):
    here = send_back(agent.ask_to_run("shell", {"command": "rm a"}, conversation="c"))
    nowhere = send_back(agent.ask_to_run("refund", {"order": 1}))

    def follows(*call, **fields):
        return agent.ask_to_run(*call, **fields)["follows"]

    assert follows("shell", {"command": "rm b"}, conversation="d") is None
    assert follows("shell", {"command": "rm b"}, conversation="c") == here["id"]
    assert follows("shell", {"command": "rm c"}, conversation="c") is None
    assert follows("refund", {"order": 2}) is None
    assert follows("refund", {"order": 1}) == nowhere["id"]


def shell(agent, command, **fields):
    return agent.ask_to_run("shell", {"command": command}, conversation="c", **fields)


def allow(request, scope):
    reply = wire.Reply(approved=True, allow={"scope": scope, "seconds": 600})
    responder = Responder.in_browser(Person.objects.get(email=ANA))
    answers.answer(reading.get(request["id"]), reply, responder)


def test_calls_made_to_find_the_answer_are_not_the_revision(configure, agent, sees):
    looking = {"name": "look", "action": "shell", "when": {"command": {"shell": ["ls *"]}}}
    configure({**OPS, "standing_approvals": True}, rules=[{**looking, "effect": "allow"}])
    allow(shell(agent, "npm test", recipient="ops"), "call")
    first = send_back(shell(agent, "rm -r a", recipient="ops"), "What is in it?")

    for command in ("ls a", "npm test"):
        passed = shell(agent, command, recipient="ops")
        assert (passed["status"], passed["follows"]) == ("answered", None)
    shell(agent, "ls a/b", recipient="ops", follows=first["id"])  # as a gate sends it
    revised = shell(agent, "rm -r a/b", recipient="ops")

    assert revised["follows"] == first["id"]
    assert (sees(ANA, revised), sees(BEN, revised)) == (True, False)


def test_no_standing_approval_passes_the_call_that_was_sent_back(agent):
    first = send_back(shell(agent, "rm -r a"))
    allow(shell(agent, "du a"), "tool")

    again = shell(agent, "rm -r a")

    assert (again["status"], again["follows"]) == ("pending", first["id"])


def test_a_new_standing_approval_leaves_a_call_that_a_colleague_commented_on(agent):
    seen, plain, noted, warned = (shell(agent, f"rm {name}") for name in "abcd")
    for request, email in ((noted, ANA), (warned, BEN)):
        responder = Responder.in_browser(Person.objects.get(email=email))
        comments.add(reading.get(request["id"]), responder, "Is there a backup?")

    allow(seen, "tool")

    statuses = [agent.read(one)["status"] for one in (plain, noted, warned)]
    assert statuses == ["answered", "answered", "pending"]


def test_in_a_batch_only_the_same_call_is_the_revision_and_only_once(agent):
    first = send_back(shell(agent, "rm b"))
    shared = {"question": "Run?", "kind": "approval", "conversation": "c"}
    items = [
        {**shared, "action": {"name": "shell", "arguments": {"command": command}}}
        for command in ("rm a", "rm b", "rm b", "rm c")
    ]

    asked = body_of(agent.post("/v1/requests/batch", json={"items": items}), 201)["items"]

    assert [one["follows"] for one in asked] == [None, first["id"], None, None]


def test_follows_names_one_of_the_agents_own(agent, new_agent):
    for other in (new_agent("other").ask()["id"], "nonsense"):
        assert body_of(agent.try_ask(follows=other), 422)["code"] == "unknown_follows"


def test_a_gateways_identical_call_is_told_the_question_and_then_asked_anew(agent):
    caller = Agent.objects.get(name=agent.name)
    question = wire.Question(question="Run?", kind="approval", action={"name": "fs.delete"})
    first = calls.present(caller, question)
    send_back({"id": first.pk})

    told = calls.present(caller, question)
    assert (told.pk, told.cancellation["reason"]) == (first.pk, "Which order?")
    presence.record_received(told)

    assert calls.present(caller, question).follows == str(first.pk)
