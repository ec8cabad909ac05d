"""Channels on the real service."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.browser import session_for
from tests.support.programs import eventually
from tests.support.sinks import HttpSink, MailSink
from tests.support.voting import approve_signed_in


def make_default(service, *channels):
    ids = [channel["id"] for channel in channels]
    service.admin.configure(channels=list(channels), default_channels=ids)


def statuses(request):
    return {delivery["status"] for delivery in request["deliveries"]}


@pytest.mark.both_stores
def test_three_answers_at_once_on_five_channels_have_one_winner(service, stand_in, mail):
    chats = slack, telegram, sms = list(map(stand_in, ("slack_socket", "telegram_polling", "sms")))
    discord = stand_in("discord")
    sms.web, sms.public_url = service.agent, service.url
    make_default(service, *(server.channel() for server in (*chats, discord, mail)))
    eventually(lambda: slack.sockets and telegram.is_polled)
    request = service.agent.ask(options=["slack", "telegram", "sms"])
    eventually(lambda: all(server.messages for server in (*chats, discord, mail)))
    together = threading.Barrier(3)

    def answer(chat, number):
        together.wait()
        return chat.press(chat.messages[0], number)

    with ThreadPoolExecutor(3) as pool:
        told = dict(zip(request["options"], pool.map(answer, chats, (1, 2, 3)), strict=True))

    response = service.agent.wait(request)["response"]
    assert response["selected_option"] == response["source"]
    assert told.pop(response["source"]) == "Your answer is recorded."
    assert set(told.values()) == {f"This request was already answered by {response['respondent']}."}
    for server in (slack, telegram, discord):
        eventually(lambda server=server: server.messages[0].edits)
        assert f"Answered by {response['respondent']}" in server.messages[0].text


@pytest.mark.both_stores
def test_a_quorum_reached_by_two_at_once_has_one_outcome(service, stand_in, mail, sink):
    slack = stand_in("slack_socket")
    a, b, c = emails = [f"approver-{name}@example.com" for name in "abc"]
    service.admin.configure(
        channels=[slack.channel(), mail.channel()],
        people=[{"email": a, "slack_id": "U7"}, {"email": b}, {"email": c}],
        routes={
            "two": {
                "steps": [{"channels": ["slack_socket", "mail"], "people": emails}],
                "quorum": 2,
            }
        },
    )
    agent = service.new_agent()
    service.run("agent", "set", agent.name, "--callback-url", sink.url)
    assert agent.try_ask(kind="approval", recipient="two", quorum=1).status_code == 422
    request = agent.ask_to_run("pay", {"amount": 5}, recipient="two", callback_url=sink.url)
    links = {email: mail.reply_url(email) for email in emails}
    for email in emails:
        session_for(service, email, "responder")
    together = threading.Barrier(2)

    def approve(email):
        return approve_signed_in(service, email, links[email]).status_code

    def approve_together(email):
        together.wait()
        return approve(email)

    assert "1 of 2" in slack.press(slack.message_to("U7"), 1, "U7")
    assert (approve(a), agent.read(request)["status"]) == (200, "pending")
    with ThreadPoolExecutor(2) as pool:
        by_status = dict(zip(pool.map(approve_together, (b, c)), (b, c), strict=True))

    assert by_status.keys() == {200, 409}
    assert agent.read(request)["response"]["approvers"] == [a, by_status[200]]
    eventually(lambda: sink.calls and not {"pending", "sending"} & statuses(agent.read(request)))
    assert [call.json["type"] for call in sink.calls] == ["request.answered"]


class Stalling(HttpSink):
    """Answers no call until it is let go."""

    def __init__(self):
        super().__init__()
        self.let_go = threading.Event()

    def respond(self, call):
        self.let_go.wait(60)
        return 200, {}, b""


def test_stalled_providers_hold_up_no_other(service, sink):
    with Stalling() as stalling:
        stalled = [stalling.channel(f"stalled{number}") for number in range(5)]
        service.admin.configure(
            channels=[*stalled, sink.channel()],
            default_channels=["hook"],
            routes={"stalled": [channel["id"] for channel in stalled]},
        )
        first, *_ = [service.agent.ask(recipient="stalled") for _ in range(32)]
        eventually(lambda: len(stalling.calls) >= 64)

        assert sink.reply_url(service.agent.ask())
        assert {one["error"] for one in service.agent.read(first)["deliveries"]} == {None}
        stalling.let_go.set()
        eventually(lambda: len(stalling.calls) >= 160)


@pytest.mark.parametrize("most", [3, 1])
def test_a_mail_server_gets_no_more_connections_than_are_set(service, most):
    class Counting(MailSink):
        now = most = 0

        async def handle_DATA(self, *arguments):  # noqa: N802
            self.now += 1
            self.most = max(self.most, self.now)
            await asyncio.sleep(0.1)
            self.now -= 1
            return await super().handle_DATA(*arguments)

    with Counting() as mail:
        make_default(service, mail.channel(max_per_minute=0, max_connections=most))
        for _ in range(12):
            service.agent.ask()
        eventually(lambda: len(mail.messages) == 12)

    assert mail.most <= most


def test_a_worker_killed_in_mid_send_loses_nothing(new_service, stand_in):
    service = new_service(production=True, ASKHUMAN_PUBLIC_URL="https://ask.example.com/team/ask")
    service.serve("--no-worker")
    worker, sms = service.start("worker"), stand_in("sms")
    with Stalling() as sink:
        make_default(service, sink.channel())
        requests = [service.agent.ask(kind="approval") for _ in range(40)]
        eventually(lambda: len(sink.calls) == 32)
        worker.kill()
        worker.wait()
        cut_off = {call.headers["webhook-id"] for call in sink.calls}
        sink.calls.clear()
        sink.let_go.set()
        with psycopg.connect(service.environment["ASKHUMAN_DATABASE_URL"]) as database:
            # Saves waiting for the leases to lapse.
            database.execute("UPDATE inbox_delivery SET due_at = due_at - interval '30 seconds'")
        service.start("worker")
        eventually(lambda: all(map(sink.events_for, requests)))

    ids = [call.headers["webhook-id"] for call in sink.calls]
    assert len(ids) == len(set(ids)) == 40
    assert cut_off <= set(ids)

    # The same service has a sub-path, and its proxy strips that and sends another Host.
    sms.web, sms.public_url = service.agent, "https://ask.example.com/team/ask"
    for request in requests:  # or they would follow the default route to its new channel
        service.agent.cancel(request)
    make_default(service, sms.channel())
    service.agent.ask(kind="approval")
    [message] = eventually(lambda: sms.messages)
    assert f"{sms.public_url}/r/" in message.text
    assert sms.report(message, "delivered").status_code == 204
    assert sms.press(message, 1) == "Approved."
