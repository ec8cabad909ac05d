import pytest

from inbox.management import checks
from inbox.services.accounts import people
from inbox.services.delivery import sign_in_links
from inbox.services.lifecycle import faults
from tests.support.programs import eventually, free_port


def test_user_add_prints_an_invitation_alone(run):
    done = run("user", "add", " Oncall@Example.com", "--role", "admin", "--name", "On call")
    link = sign_in_links.check(done.out.strip().removeprefix("http://testserver/sign-in/"))
    assert (link.person.email, link.person.role) == ("oncall@example.com", "admin")
    assert run("user", "list").out.split() == [
        "oncall@example.com",
        "admin",
        "enabled",
        "On",
        "call",
    ]


def test_adding_someone_again_gives_a_new_link_and_keeps_their_role(run):
    first = run("user", "add", "a@example.com", "--role", "auditor").out
    assert run("user", "add", "a@example.com").out not in (first, "")
    assert people.find("a@example.com").role == "auditor"


def test_user_add_leaves_the_mail_to_the_service(service, mail):
    service.admin.configure(channels=[mail.channel()])
    done = service.run("user", "add", "invited@example.com")
    assert done.stderr.count("\n") == 1
    assert "sends one on mail" in done.stderr
    eventually(lambda: mail.to("invited@example.com"))


def test_addresses_are_set_and_removed(run):
    run("user", "add", "a@example.com", "--phone", "+1 202 555 0101", "--telegram-id", "7")
    assert run("user", "set", "a@example.com", "--slack-id", "U1", "--telegram-id", "").status == 0
    [entry] = people.listed()
    assert entry.items() >= {"phone": "+12025550101", "slack_id": "U1"}.items()
    assert "telegram_id" not in entry


def test_disable_and_enable(run):
    run("user", "add", "a@example.com")
    assert run("user", "disable", "a@example.com").out == "Disabled a@example.com.\n"
    assert "is disabled" in run("user", "add", "a@example.com", "--role", "admin").err
    run("user", "enable", "a@example.com")
    assert run("user", "list").out.split() == ["a@example.com", "responder", "enabled"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["disable", "admin@example.com"], 1, "no admin"),
        (["add", "admin@example.com", "--role", "responder"], 1, "no admin"),
        (["disable", "b@example.com"], 1, "Nobody has the address"),
        (["add", "nobody"], 1, "not an email address"),
        (["add"], 1, "required: email"),
        (["set", "b@example.com", "--name", "B"], 1, "Nobody has the address"),
        (["add", "b@example.com", "--phone", "555"], 1, "country code"),
    ],
)
def test_user_refusals(run, new_person, arguments, status, message):
    new_person("admin@example.com", role="admin")
    done = run("user", *arguments)
    assert (done.status, message in done.err) == (status, True)


def levels(done):
    assert "Traceback" not in done.stderr
    lines = [line.partition(":")[0].split(maxsplit=1) for line in done.stdout.splitlines()]
    return {subject: level for level, subject in lines}


@pytest.mark.both_stores
def test_doctor_on_a_running_service(service, sink):
    service.admin.configure(channels=[sink.channel("good")])
    done = service.run("doctor")
    wanted = dict.fromkeys(["Database", "Broker", "Worker", "Public URL", "Channel good"], "ok")
    assert levels(done).items() >= wanted.items()
    assert not sink.calls

    sink.replies.append(410)
    service.admin.configure(channels=[sink.channel("gone")], default_channels=["gone"])
    request = service.agent.ask()
    eventually(lambda: service.agent.read(request)["deliveries"][0]["status"] == "failed")
    service.agent.cancel(request)
    done = service.run("doctor", check=False, ASKHUMAN_PUBLIC_URL=sink.url)
    assert (done.returncode, levels(done)["Channel gone"]) == (1, "problem")
    assert "HTTP 410" in done.stdout
    assert "not AskHuman's reply" in done.stdout


def test_doctor_names_damaged_requests_and_counts_those_nobody_can_answer(run, save, agent):
    save(
        people=[{"email": "a@example.com"}],
        routes={"a": {"steps": [{"people": ["a@example.com"]}]}},
    )
    damaged = agent.ask()
    agent.ask(recipient="a")
    assert list(checks.requests()) == []

    faults.attempt(damaged["id"], int)
    run("user", "disable", "a@example.com")
    problem, warning = checks.requests()
    assert (problem.level, damaged["id"] in problem.text) == ("problem", True)
    assert (warning.level, "can answer: 1." in warning.text) == ("warning", True)


def test_doctor_with_everything_down(new_service):
    nowhere = f"127.0.0.1:{free_port()}"
    service = new_service(
        database_url=f"postgresql://ask:the-password@{nowhere}/ask",
        redis_url=f"redis://:the-password@{nowhere}",
        ASKHUMAN_PUBLIC_URL=f"http://{nowhere}",
    )
    done = service.run("doctor", check=False)
    broken = dict.fromkeys(["Database", "Broker", "Public URL"], "problem")
    assert levels(done) == {**broken, "Worker": "skipped", "Channels": "skipped"}
    assert (done.returncode, "the-password" in done.stdout + done.stderr) == (1, False)


def test_doctor_makes_no_database(new_service):
    service = new_service()
    done = service.run("doctor", check=False)
    assert (levels(done)["Database"], levels(done)["Worker"]) == ("problem", "problem")
    assert not list(service.data_dir.glob("*.sqlite3"))
