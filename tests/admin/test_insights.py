import pytest

from inbox.models import DailyCount, Request
from inbox.services.lifecycle import access
from inbox.services.reports import daily_counts, insights

A, B = "a@example.com", "b@example.com"
DAY = 86400


def figures(found):
    groups = {"all": found.overall, **found.by_agent, **found.by_route, **found.by_day}
    return {name: (one.outcomes, one.waits) for name, one in groups.items() if one.total}


@pytest.fixture
def history(agent, new_agent, admin, save, tick):
    save(routes={"ops": []}, rules=[{"name": "free", "action": "read", "effect": "allow"}])
    for seconds, approved in ((5, True), (100, True), (100, True), (7000, False)):
        request = agent.ask(kind="approval", recipient="ops")
        tick(seconds, work=False)
        admin.answer(request, approved=approved)
    other = new_agent("other")
    other.ask_to_run("read", {})
    other.cancel(other.ask())
    other.ask(timeout_seconds=None)
    lapsing = other.ask(timeout_seconds=1)
    tick(2, work=False)
    other.read(lapsing)


def test_rates_count_only_what_people_were_asked(boss, history):
    found = insights.for_viewer(boss.person, 7)
    assert (found.overall.total, found.waiting) == (7, 1)
    assert (found.overall.approval_rate, found.overall.expiry_rate) == (3 / 4, 1 / 5)
    assert found.overall.median_wait == 120
    other = found.by_agent["other"]
    assert (other.total, other.approval_rate, other.expiry_rate, other.median_wait) == (
        3,
        None,
        1,
        None,
    )
    assert {name: one.total for name, one in found.by_route.items()} == {"ops": 4, "": 3}


def test_the_page_draws_them_with_no_inline_style(boss, history):
    page = boss.open("/insights?days=junk").text
    for words in ("75%", "20%", "Within 2m", "Default route", '<rect class="expired"'):
        assert words in page
    assert "style=" not in page


def test_counting_changes_no_figure_however_it_is_batched(boss, history, tick, monkeypatch):
    before = figures(insights.for_viewer(boss.person, 7))
    monkeypatch.setattr(daily_counts, "BATCH", 3)
    assert insights.for_viewer(boss.person, 7).behind_since
    tick(180)
    for _ in range(3):
        tick()
        assert figures(insights.for_viewer(boss.person, 7)) == before
    assert sum(one.approved for one in DailyCount.objects.all()) == 3


def test_two_workers_count_a_batch_once(boss, history, tick, monkeypatch):
    count = daily_counts._count

    def overtaken(*arguments):
        monkeypatch.setattr(daily_counts, "_count", count)
        daily_counts.catch_up()
        return count(*arguments)

    monkeypatch.setattr(daily_counts, "_count", overtaken)
    tick(180)
    assert insights.for_viewer(boss.person, 7).overall.total == 7


def test_figures_outlast_retention_and_leave_with_the_period(boss, history, save, tick):
    save(retention_days=1, approval_valid_seconds=60)
    tick(180)
    tick(10 * DAY)
    assert Request.objects.count() == 1
    assert [insights.for_viewer(boss.person, days).overall.total for days in (30, 7)] == [7, 0]
    assert "Nothing has ended" in boss.open("/insights?days=7").text


@pytest.mark.parametrize("counted", [False, True])
def test_a_viewer_counts_just_what_they_may_see(visitor, agent, save, tick, counted):
    viewers = [
        visitor(A, "responder"),
        visitor(B, "responder"),
        visitor("c@example.com", "auditor"),
    ]
    named = {"only-a": [A], "both": [A, B], "taken-from-b": [B], "everyone": []}
    routes = {name: {"steps": [{"people": people}]} for name, people in named.items()}
    save(routes=routes)
    for name in routes:
        agent.cancel(agent.ask(recipient=name))
    tick(180, work=counted)
    save(routes={**routes, "taken-from-b": routes["only-a"]})
    assert DailyCount.objects.exists() == counted
    for viewer in viewers:
        seen = access.visible_to(viewer.person).values_list("route_name", flat=True)
        counted = insights.for_viewer(viewer.person, 7).by_route
        assert {name: one.total for name, one in counted.items()} == dict.fromkeys(seen, 1)
    assert "only-a" not in viewers[1].open("/insights").text
