"""People, links and sessions as release 0.1.0 made them. It wrote the JSON file beside this."""

import gzip
import json
from pathlib import Path

import pytest

RECORDED = Path(__file__).with_name("test_accounts_0.1.0.json")

_LOOK = """
import json
from datetime import datetime
from inbox.models import clock
from inbox.services.accounts import people
from inbox.services.common.errors import NotFound
from inbox.services.delivery import sign_in_links

told = json.load(open({path!r}))
clock.now = lambda: datetime.fromisoformat(told["at"])
found = {{"link": [], "session": [], "used": [], "people": people.listed()}}
for name, token in told["links"].items():
    person = people.find(name + "@example.com")
    try:
        sign_in_links.check(token)
        found["link"].append(name)
    except NotFound:
        pass
    if person.get_session_auth_hash() == told["session_hashes"][name]:
        found["session"].append(name)
    if person.has_been_used:
        found["used"].append(name)
print(json.dumps(found))
"""


@pytest.mark.both_stores
def test_addresses_links_and_sessions_carry_over(new_service):
    told = json.loads(RECORDED.read_text())
    service = new_service(ASKHUMAN_SECRET_KEY=told["secret_key"])
    export = service.folder / "export.gz"
    export.write_bytes(gzip.compress("\n".join(told["export"]).encode()))
    service.run("import", export)

    found = json.loads(service.shell(_LOOK.format(path=str(RECORDED))))

    assert found["link"] == ["plain", "reachable", "answered"]
    assert found["session"] == ["plain", "reachable", "renumbered", "answered"]
    assert found["used"] == ["answered"]
    addresses = {"phone": "+12025550101", "slack_id": "U1", "telegram_id": "7"}
    person = {"email": "reachable@example.com", "role": "responder", "enabled": True}
    assert person | addresses in found["people"]
