import pytest

from tests.support.callers import body_of

TWO_OF_THREE = {
    "steps": [{"people": ["a@example.com", "b@example.com", "c@example.com"]}],
    "quorum": 2,
}
PEOPLE = [{"email": email} for email in TWO_OF_THREE["steps"][0]["people"]]


@pytest.mark.parametrize("kind", ["ask", "clarification", "expertise", "verification", "exception"])
def test_a_question_takes_words(agent, oncall, kind):
    request = agent.ask(kind=kind)
    assert oncall.open(request).fill("Your answer", "one\ntwo\0").press().status == 303
    response = agent.read(request)["response"]
    assert response["answer"] == "one\ntwo\u2400"
    assert (response["respondent"], response["source"]) == ("oncall@example.com", "inbox")


def test_a_blank_answer_is_sent_back(agent, oncall):
    page = oncall.open(agent.ask()).fill("Your answer", "  ").press()
    assert (page.status, "Write your answer." in page.text) == (422, True)


def test_a_choice_carries_a_note(agent, oncall):
    request = agent.ask(kind="decision", options=["Blue", "Green\nline"])
    oncall.open(request).choose("Green").fill("Note", "It is cheaper").press()
    response = agent.read(request)["response"]
    assert (response["selected_option"], response["answer"]) == ("Green\nline", "It is cheaper")


def test_a_note_without_a_choice_is_kept_and_not_sent(agent, oncall):
    request = agent.ask(options=["Blue", "Green"], allow_other=True)
    page = oncall.open(request).fill("Note", "\nRed").press()
    assert (page.status, page.control("Note")["value"]) == (422, "\nRed")
    page.choose("Something else").press()
    response = agent.read(request)["response"]
    assert (response["selected_option"], response["answer"]) == (None, "Red")


def test_something_else_is_offered_only_where_it_is_allowed(agent, oncall):
    assert "Something else" not in oncall.open(agent.ask(options=["Blue", "Green"])).text


@pytest.mark.parametrize(("choice", "approved"), [("Approve", True), ("Reject", False)])
def test_an_approval_takes_a_verdict(agent, oncall, choice, approved):
    request = agent.ask(kind="approval")
    assert oncall.open(request).fill("Note", "yes").press().status == 422
    oncall.choose(choice).press()
    assert agent.read(request)["response"]["approved"] is approved


def test_dismissing_needs_a_reason_and_is_no_rejection(agent, admin, oncall):
    request = agent.ask(kind="approval")
    assert oncall.open(request).press("dismiss").status == 422
    oncall.fill("Reason", "Wrong team").press("dismiss")
    ended = agent.read(request)
    assert (ended["cancellation"], ended["response"]) == (
        {"by": "person", "reason": "Wrong team", "question": False},
        None,
    )
    assert "By oncall@example.com, without an answer. Wrong team" in oncall.open(request).text
    assert "was dismissed" in admin.try_answer(request, approved=True).json()["detail"]


def test_notifications_and_auditors_get_no_form(agent, oncall, sign_in):
    assert not oncall.open(agent.ask(kind="notification")).controls
    auditor = sign_in("audit@example.com", role="auditor").open(agent.ask())
    assert not auditor.controls
    assert "Auditors can read" in auditor.text


def test_each_ending_has_its_own_receipt(agent, admin, oncall, tick):
    approved, rejected, withdrawn = (agent.ask(kind="approval") for _ in range(3))
    expired = agent.ask(kind="approval", timeout_seconds=5)
    admin.answer(approved, approved=True, respondent="ops")
    oncall.open(rejected).choose("Reject").fill("Note", "Use staging").press()
    agent.cancel(withdrawn)
    tick(6, work=False)
    for request, words in [
        (approved, "By ops (not verified), with an admin token."),
        (rejected, "By oncall@example.com, in the inbox. Use staging"),
        (withdrawn, "The agent withdrew this request, so it needs no answer."),
        (expired, "Nobody answered in time, so nothing was approved."),
    ]:
        assert words in oncall.open(request).text
        assert not oncall.controls


def test_a_late_answerer_learns_who_won_and_keeps_their_words(agent, oncall, sign_in):
    request = agent.ask(kind="approval")
    late = sign_in("late@example.com").open(request).choose("Reject").fill("Note", "Too risky")
    oncall.open(request).choose("Approve").press()
    assert late.press().status == 409
    assert "already approved by oncall@example.com.You wrote: Too risky" in late.text


def test_the_action_is_shown_whole_with_its_types_and_labels(agent, admin, oncall):
    rule = {"name": "pay", "action": "pay", "effect": "ask", "cost": "high"}
    admin.configure(rules=[{**rule, "data_sensitivity": "sensitive"}])
    arguments = {"n": 9000, "s": "9000", "big": 2**70, "deep": [{"api_key": "sk-1"}], "<b>": None}
    page = oncall.open(agent.ask_to_run("pay", arguments))
    assert f'n9000s"9000"big{2**70}deep' in page.text
    assert "<b>null" in page.text
    assert "Cost: high Data: sensitive Rule: pay" in page.text
    before, _, folded = page.html.partition('<details class="secret">')
    assert "sk-1" not in before
    assert "sk-1" in folded.partition("</details>")[0]


def test_a_quorum_shows_its_progress(agent, admin, sign_in):
    admin.configure(people=PEOPLE, routes={"pay": TWO_OF_THREE})
    request = agent.ask_to_run("pay", {"n": 1}, editable=True, recipient="pay")
    first, second = sign_in("a@example.com"), sign_in("b@example.com")
    assert "edit" not in first.open(request).buttons()
    first.choose("Approve").press().post_again()
    assert "Your approval is counted" in first.open(request).text
    assert "1 of 2 approvals Approved by a@example.com." in second.open(request).text
    second.choose("Approve").press()
    assert "By a@example.com and b@example.com." in first.open(request).text


def test_an_admin_who_is_not_an_approver_is_told_why(agent, admin, sign_in):
    admin.configure(people=PEOPLE, routes={"pay": TWO_OF_THREE})
    request = agent.ask_to_run("pay", {"n": 1}, recipient="pay")
    page = sign_in("boss@example.com", role="admin").open(request)
    assert ('value="approve"' in page.html, 'value="reject"' in page.html) == (False, True)
    assert "route" in page.html.partition('class="reply"')[2].partition("<form")[0]


def test_a_repeated_rejection_is_not_shown_as_the_persons_act(agent, oncall):
    first = agent.ask_to_run("drop", {"table": "users"}, conversation="run")
    oncall.open(first).choose("Reject").fill("Note", "Too risky").press()
    text = oncall.open(agent.ask_to_run("drop", {"table": "users"}, conversation="run")).text
    assert "Rejected automatically" in text
    assert "The reason given then: Too risky" in text
    assert "By oncall@example.com" not in text


def test_a_rule_that_could_not_read_an_argument_is_a_warning(agent, admin, oncall):
    rule = {"name": "big", "action": "pay", "effect": "deny", "when": {"amount": {"minimum": 9}}}
    admin.configure(rules=[rule])
    assert "The rule big could not check amount" in oncall.open(agent.ask_to_run("pay", {})).text
    assert "could not check" not in oncall.open(agent.ask_to_run("pay", {"amount": 1})).text


def test_a_card_and_its_files_are_only_for_those_who_may_see_it(
    agent, admin, oncall, sign_in, stranger, link_to
):
    admin.configure(people=PEOPLE, routes={"pay": TWO_OF_THREE})
    file = body_of(agent.post("/v1/attachments", files={"file": ("a.log", b"secret")}), 201)["id"]
    private = agent.ask(recipient="pay", attachments=[file])
    card, other = f"/requests/{private['id']}/card", agent.ask()
    assert sign_in("a@example.com").open(f"{card}/files/{file}").html == "secret"
    for path in (card, f"{card}/files/{file}"):
        assert (oncall.open(path).status, stranger.open(path).status) == (404, 302)
    assert oncall.open(f"/requests/{other['id']}/card/files/{file}").status == 404
    assert stranger.open(f"{link_to(other)}/files/{file}").status == 404
    assert stranger.open(f"{link_to(private)}/files/{file}").status == 403


@pytest.mark.parametrize(
    ("name", "content", "served_as"),
    [
        ("shot.png", b"\x89PNG\r\n\x1a\n....", "image/png"),
        ("fake.png", b"<script>alert(1)</script>", "application/octet-stream"),
        ("logo.svg", b"<svg onload='alert(1)'/>", "application/octet-stream"),
        ("r\xe9sum\xe9\u202efdp.html", b"", "application/octet-stream"),
    ],
)
def test_only_real_images_are_shown_inline(agent, stranger, link_to, name, content, served_as):
    file = body_of(agent.post("/v1/attachments", files={"file": (name, content)}), 201)["id"]
    link, is_image = link_to(agent.ask(attachments=[file])), served_as == "image/png"
    assert (f'<img src="{link}/files/{file}"' in stranger.open(link).html) == is_image
    response = stranger.client.get(f"{link}/files/{file}")
    assert (response.content, response["Content-Type"]) == (content, served_as)
    assert response["Content-Disposition"].startswith("inline" if is_image else "attachment")
    assert response["Content-Security-Policy"].startswith("sandbox")
    assert response["X-Content-Type-Options"] == "nosniff"


def test_an_agents_text_stays_text_in_every_part(agent, oncall):
    text = "<script>\u202e\u200b\x1b"
    field = {"title": text, "description": text, "enum": [text, *"abcdefg"], "default": text}
    form = {"properties": {text: field, "b": {"type": "string", "default": text}}}
    for request in (
        agent.ask(text, context=f"{text} `{text}` &#x202e;\n```{text}\n{text}", options=[text]),
        agent.ask_to_run(text, {text: [text, f"{text}\n"]}),
        agent.ask(form=form),
    ):
        html = oncall.open(request).html
        assert not [one for one in ("<script>", "\u202e", "\u200b", "\x1b") if one in html]
        assert "\u27e8U+202E\u27e9" in html
