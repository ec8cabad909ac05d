import pytest

from askhuman import wire
from inbox.models import Attachment, Request
from inbox.services.intake import attachments
from tests.support.callers import body_of

DAY = 86400


def try_upload(agent, content=b"line 1\0\n", name="build.log"):
    return agent.post("/v1/attachments", files={"file": (name, content)})


def upload(agent, *arguments):
    return body_of(try_upload(agent, *arguments), 201)


def test_an_uploaded_file_can_be_attached(agent):
    file = upload(agent)
    assert (file["name"], file["size"]) == ("build.log", 8)
    assert agent.ask(attachments=[file["id"]])["attachments"] == [file["id"]]
    assert bytes(Attachment.objects.get().content) == b"line 1\0\n"


def test_a_retry_that_uploads_again_is_the_same_question(agent):
    first, second = (agent.ask(key="k", attachments=[upload(agent)["id"]]) for _ in range(2))
    assert first["id"] == second["id"]


def test_an_agent_attaches_only_its_own_files(agent, new_agent):
    theirs = upload(new_agent("other"))["id"]
    refused = agent.try_ask(attachments=[upload(agent)["id"], theirs])
    assert "attachments[1]" in body_of(refused, 422)["detail"]


def test_ten_megabytes_is_the_limit(agent):
    largest = b"x" * wire.MAX_ATTACHMENT_BYTES
    assert upload(agent, largest)["size"] == len(largest)
    assert "10 MB" in body_of(try_upload(agent, largest + b"x"), 413)["detail"]


@pytest.mark.parametrize(
    "call",
    [
        {"json": {"file": "x"}},
        {"files": {"upload": ("a", b"x")}},
        {"files": [("file", ("a", b"x")), ("file", ("b", b"x"))]},
        {"content": b"junk", "headers": {"Content-Type": "multipart/form-data"}},
        {"content": b"--b\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
    ],
)
def test_a_bad_upload_says_what_to_send(agent, call):
    assert "multipart" in body_of(agent.post("/v1/attachments", **call), 422)["detail"]


def test_unattached_files_are_capped_until_they_are_attached(agent, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_UNATTACHED_BYTES", 10)
    first = upload(agent, b"123456")
    assert body_of(try_upload(agent, b"abcdef"), 429)["code"] == "too_many_files"
    agent.ask(attachments=[first["id"]])
    upload(agent, b"abcdef")


def test_files_that_no_request_shows_are_dropped_after_a_day(agent, tick):
    kept, _ = upload(agent, b"kept"), upload(agent, b"never attached")
    agent.ask(attachments=[kept["id"]])
    attachments.drop_unattached()
    assert Attachment.objects.count() == 2
    tick(DAY + 1, work=False)
    attachments.drop_unattached()
    assert Attachment.objects.get().pk == kept["id"]
    Request.objects.all().delete()
    attachments.drop_unattached()
    assert not Attachment.objects.exists()


def test_a_file_keeps_its_name(agent):
    assert upload(agent, b"1", '12" pipe.csv')["name"] == '12" pipe.csv'
    name = "a\\b/%22 &amp; \u00e9.csv"
    sent = agent.post("/v1/attachments", files={"file": (name, b"1")}, data={"name": name})
    assert body_of(sent, 201)["name"] == name
