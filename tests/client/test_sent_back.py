import pytest

from askhuman import AskHumanError, HumanCancelled
from askhuman.testing import ScriptedHuman, send_back
from askhuman.tools import handle_tool
from inbox.services.lifecycle import reading, sending_back
from inbox.services.lifecycle.access import Responder


def test_a_gate_passes_the_question_on_and_threads_its_next_call():
    person = ScriptedHuman(send_back("Why 90?"), True, True)

    @person.sync_client().require_approval()
    def refund(amount):
        return amount

    with pytest.raises(
        HumanCancelled, match=r"must answer before you ask again: Why 90\?"
    ) as first:
        refund(90)

    assert (first.value.question, refund(45), refund(5)) == ("Why 90?", 45, 5)
    assert [one.follows for one in person.requests] == [None, first.value.request_id, None]


def test_a_model_is_told_to_answer_and_how(human, new_person):
    request_id = handle_tool(human, "ask_human", {"question": "Which?"})["id"]
    responder = Responder.in_browser(new_person("ana@example.com"))
    sending_back.send_back(reading.get(request_id), responder, "Of {what}?")

    message = handle_tool(human, "wait_for_human", {"request_id": request_id})["message"]

    assert "Answer their question before you ask again" in message
    assert f'follows to "{request_id}"' in message
    assert message.endswith("Their question: Of {what}?")
    again = handle_tool(human, "ask_human", {"question": "Which size?", "follows": request_id})
    assert human.get(again["id"]).follows == request_id


def test_an_approval_that_was_taken_back_is_not_read_as_consent(human, agent, admin):
    request = admin.answer(agent.ask_to_run("refund", {}), approved=True)
    admin.post(f"/api/admin/requests/{request['id']}/revoke")

    result = handle_tool(human, "get_human_response", {"request_id": request["id"]})

    assert (result["response"], "took the approval back" in result["message"]) == (None, True)
    with pytest.raises(AskHumanError, match="took this approval back"):
        human.wait(request["id"])
