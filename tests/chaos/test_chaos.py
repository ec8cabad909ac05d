import pytest

from tests.chaos import trial

pytestmark = pytest.mark.timeout(400)


@pytest.mark.parametrize("production", [True, False], ids=["production", "one process"])
def test_nothing_is_lost_under_faults(tmp_path, production):
    problems, faults = trial.run(tmp_path, requests=300, production=production)

    assert problems == {}
    assert any(fault.startswith("kill") for fault in faults)
    assert ("fail_over" in faults) == production


def test_the_checks_notice_missing_guards(tmp_path):
    noticed_as = {
        "one-outcome": "an outcome was lost, or there were two",
        "budget": "a budget was overspent",
        "grant": "a revoked standing approval let a call through",
        "revoke": "of revoking and redeeming twice, not just one won",
        "pause": "a paused agent went on",
        "send-once": "the gateway sent a call twice",
    }

    problems, _ = trial.run(tmp_path, requests=150, production=False, without=noticed_as, calm=True)

    assert problems.keys() >= set(noticed_as.values())
