"""Seeded random histories of a whole installation, with the promises checked after every step.

A failure prints the steps that led to it.
"""

import os
import random
from collections import Counter

import pytest
from django.db import transaction

from inbox.services.accounts import keys
from tests.core.promises_history import History
from tests.core.promises_model import ADMIN
from tests.support.vendors.push import PushService


@pytest.fixture
def push():
    with PushService() as service:
        yield service


@pytest.mark.timeout(600)
def test_no_history_breaks_a_promise(agent, admin, new_person, mail, sink, push, tick, answer_as):
    new_person(ADMIN, role="admin")
    channels, reached = [mail.channel(max_per_minute=2), sink.channel()], Counter()
    parts = {"agent": agent, "admin": admin, "mail": mail, "sink": sink, "channels": channels}

    for seed in range(int(os.environ.get("PROMISE_HISTORIES", 16))):
        print("A new history, from the seed", seed)
        with transaction.atomic():
            history = History(**parts, push=push, tick=tick, answer_as=answer_as, reached=reached)
            history.play(random.Random(seed), 20)
            transaction.set_rollback(True)
        keys.forget_checked()
    history = History(**parts, push=push, tick=tick, answer_as=answer_as, reached=reached)
    history.play_what_chance_seldom_gives()

    assert set(+reached) == {
        *("refused", "by rule", "repeat", "redeemed", "void", "edited", "quorum of 1"),
        *("quorum of 2", "re-routed", "unreached", "folded", "expired unheard"),
        *("requester", "team changed", "owned", "past a budget"),
        *("by grant", "settled by grant", "right lost", "revoked", "paused"),
        *("personal", "owner left", "pushed", "held", "told anyway"),
    }
