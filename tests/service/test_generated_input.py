"""Generated calls, valid and not, against the API as it describes itself."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inbox.services.common import vault


@pytest.mark.both_stores
def test_no_generated_call_gives_a_500(new_service):
    service = new_service()
    service.serve()
    # Generated URLs must never be called, so no configuration is generated here.
    (service.folder / "schemathesis.toml").write_text('[parameters]\n"query.seconds" = 0\n')
    for caller, paths in ((service.agent, "^/v1"), (service.admin, "^/api/admin/(?!config)")):
        checked = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                *(f"{service.url}/openapi.json", "--include-path-regex", paths),
                *("--header", f"Authorization: Bearer {caller.key}"),
                *("--checks", "not_a_server_error,response_schema_conformance"),
                *("--phases", "coverage,fuzzing", "--max-examples", "15", "--seed", "1"),
                *("--suppress-health-check", "all", "--no-color"),
            ],
            cwd=service.folder,
            capture_output=True,
            text=True,
        )
        assert checked.returncode == 0, checked.stdout[-6000:]
        assert " passed" in checked.stdout


def test_only_the_token_that_was_signed_is_accepted(installation):
    @given(st.binary(min_size=1, max_size=20), st.integers(0, 40), st.text(max_size=3))
    def check(value, place, typed):
        token = vault.sign("reply", value)
        changed = token[:place] + typed + token[place + 1 :]

        assert vault.unsign("reply", changed) == (value if changed == token else None)
        assert vault.unsign("setup", token) is None

    check()
