"""The settings pages for provisioning and the audit feed."""

import re

import pytest

from tests.support.callers import Caller


@pytest.mark.parametrize(
    ("page", "call"),
    [("/settings/provisioning", "/scim/v2/Users"), ("/settings/audit-feed", "/api/admin/events")],
)
def test_a_token_is_made_and_revoked_in_settings(client, new_person, page, call):
    client.force_login(new_person("auditor@example.com", role="auditor"))
    assert client.post(page, {"do": "token"}).status_code == 403
    client.force_login(new_person("admin@example.com", role="admin"))
    token, key_id = re.search(r"(aht_(\w+)_\w+)", client.post(page, {"do": "token"}).text).groups()
    assert Caller.in_process(token).get(call).status_code == 200
    assert key_id in client.get(page).text
    assert key_id not in client.get("/settings/agents").text
    client.post(page, {"revoke": key_id})
    assert Caller.in_process(token).get(call).status_code == 401
