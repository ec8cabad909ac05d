"""Messages through real processes: long polls, races, restarts and the command line."""

import asyncio
import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from askhuman import AskHuman, SyncAskHuman
from tests.conversations.talk import example, poll, texts, transcript, write
from tests.support.callers import Admin
from tests.support.programs import eventually, free_port

both_stores = pytest.mark.both_stores


@both_stores
def test_a_message_wakes_a_plain_poll_whenever_it_lands(service):
    agent = service.new_agent()
    assert texts(poll(agent, 0.05)) == []
    with ThreadPoolExecutor() as pool:
        for number in range(10):
            polled = pool.submit(agent.get, "/v1/messages?seconds=25")
            sent = write(service.admin, agent, str(number))
            assert polled.result().json()["items"] == [sent]
            agent.post("/v1/messages", json={"conversation": sent["conversation"], "text": "Ok"})


@both_stores
def test_many_writers_and_a_killed_server_lose_and_reorder_nothing(new_service):
    service = new_service()
    server = service.serve()
    agent, admins = service.agent, [service.admin]
    if "ASKHUMAN_REDIS_URL" in service.environment:
        service.serve(port=(port := free_port()))
        admins.append(Admin.over_http(f"http://127.0.0.1:{port}", service.admin.key))

    async def read(count):
        seen = []
        async with AskHuman(service.url, agent.key) as human:
            async for message in human.messages(wait_timeout=90):
                seen.append(message.sequence)
                if len(seen) == count:
                    break
        return seen

    def write_one(number):
        return write(admins[number % len(admins)], agent, "Hi")["sequence"]

    with ThreadPoolExecutor(9) as pool:
        reader = pool.submit(asyncio.run, read(81))
        sent = list(pool.map(write_one, range(80)))
        server.kill()
        server.wait()
        service.serve()
        sent.append(write_one(0))
        assert reader.result() == sorted(sent)


def as_person(service, *arguments, **options):
    keys = {"ASKHUMAN_BASE_URL": service.url, "ASKHUMAN_ADMIN_KEY": service.admin.key}
    return service.run(*arguments, **{**keys, **options})


def test_send_and_chat_reach_the_example_agent(service):
    agent, name = service.new_agent(), secrets.token_hex(4)
    place = ("--to", agent.name, "--conversation", name)
    sent = json.loads(as_person(service, "send", *place, "--name", "oncall", "Hi").stdout)
    assert (sent["sender"], sent["text"]) == ("oncall", "Hi")
    keys = {"ASKHUMAN_BASE_URL": service.url, "ASKHUMAN_API_KEY": agent.key}
    with example(service, "chat_agent.py", **keys) as running:
        eventually(lambda: len(transcript(agent, name)["items"]) == 2)
        asked = agent.ask("Which one?", conversation=name)
        for _ in range(12):  # more than a page
            agent.ask(conversation=name, context="x" * 190_000)
        chat = as_person(service, "chat", *place, input="one two\n\n a b c \nBye\nnever sent\n")
        assert f"ended {name}" in running.stdout.readline()
    shown = [json.loads(line)["text"] for line in chat.stdout.splitlines()]
    assert shown == ["Hi", *(f"I counted **{count}** words." for count in (1, 2, 3))]
    assert f"askhuman answer {asked['id']}" in chat.stderr
    assert agent.read(asked)["status"] == "cancelled"
    assert "Traceback" not in chat.stderr
    assert transcript(agent, name)["ended"]


def test_a_client_is_given_all_that_it_withdrew_however_large(service):
    agent = service.new_agent()
    asked = [agent.ask(conversation="run", context="x" * 190_000)["id"] for _ in range(13)]
    agent.post(f"/v1/requests/{asked.pop(1)}/cancel")
    with SyncAskHuman(base_url=service.url, api_key=agent.key) as human:
        assert [one.id for one in human.cancel_conversation("run")] == asked
        assert len(human.transcript("run").items) == 13


def test_an_agent_key_cannot_send_as_a_person(service):
    keys = {"ASKHUMAN_ADMIN_KEY": "", "ASKHUMAN_API_KEY": service.agent.key}
    refused = as_person(service, "send", "--to", "default", "Go on", check=False, **keys)
    assert (refused.returncode, "admin" in refused.stderr.lower()) == (1, True)
    assert "Go on" not in texts(poll(service.agent))


def test_the_a2a_example(service):
    url = service.run("token", "--a2a-url", "--agent", name := secrets.token_hex(4)).stdout.strip()

    def asked():
        return [one for one in service.admin.requests() if one["agent"] == name]

    with example(service, "a2a_client.py", url) as running:
        service.admin.answer(eventually(asked)[0], selected_option="eu-west-1")
        assert running.stdout.read() == "TASK_STATE_COMPLETED eu-west-1\n"
