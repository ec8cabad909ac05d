"""Files are sent a part at a time, to those who may see their request."""

import random

import httpx
import pytest

from inbox.pages.card.files import PART_BYTES
from tests.support.browser import session_for
from tests.support.callers import body_of

CONTENT = random.Random(0).randbytes(3 * PART_BYTES + 5)
SIZE = len(CONTENT)

pytestmark = pytest.mark.both_stores


@pytest.fixture
def fetch(service):
    file = body_of(service.agent.post("/v1/attachments", files={"file": ("a.html", CONTENT)}), 201)
    asked = service.agent.ask(attachments=[file["id"]])
    url = f"{service.url}/requests/{asked['id']}/card/files/{file['id']}"

    def fetch(headers=None, method="GET", email="oncall@example.com", role="responder"):
        cookies = {"askhuman_session": session_for(service, email, role)}
        return httpx.request(
            method, url, headers=headers, cookies=cookies, timeout=60, verify=False
        )

    yield fetch
    service.agent.cancel(asked)


def test_a_file_comes_whole_and_is_sent_again_only_if_the_browser_lacks_it(fetch):
    whole = fetch()
    assert (whole.content, whole.headers["Content-Length"]) == (CONTENT, str(SIZE))
    assert whole.headers["Content-Type"] == "application/octet-stream"
    assert whole.headers["Content-Security-Policy"].startswith("sandbox")
    assert fetch(method="HEAD").headers["Content-Length"] == str(SIZE)
    has_it = {"If-None-Match": whole.headers["ETag"]}
    assert fetch(has_it).status_code == 304
    assert fetch(has_it, email="bystander@example.com", role="member").status_code == 404


def test_a_range_gives_exactly_its_bytes(fetch):
    for asked, start, end in [
        ("0-0", 0, 1),
        ("7-", 7, SIZE),
        ("-3", SIZE - 3, SIZE),
        (f"5-{PART_BYTES + 5}", 5, PART_BYTES + 6),
        (f"{SIZE - 2}-{SIZE * 2}", SIZE - 2, SIZE),
    ]:
        part = fetch({"Range": f"bytes={asked}"})
        assert (part.status_code, part.content) == (206, CONTENT[start:end])
        assert part.headers["Content-Range"] == f"bytes {start}-{end - 1}/{SIZE}"
    beyond = fetch({"Range": f"bytes={SIZE}-"})
    assert (beyond.status_code, beyond.headers["Content-Range"]) == (416, f"bytes */{SIZE}")
    for ignored in ("bytes=9-1", "bytes=0-1,4-5", "lines=1-2"):
        assert fetch({"Range": ignored}).content == CONTENT
    assert fetch({"Range": "bytes=0-1", "If-Range": '"another"'}).content == CONTENT
