from playwright.sync_api import expect

from tests.support.browser import check_accessible

CALL = {"command": "npm test"}


def test_asking_back_then_allowing_then_taking_back(service, signed_in_page):
    agent, page = service.new_agent(), signed_in_page(service, "ana@example.com", "responder")
    colleague = signed_in_page(service, "ben@example.com", "responder")
    page.expected_errors.append("409")
    first = agent.ask_to_run("shell", CALL, conversation="c")
    for one in (page, colleague):
        one.goto(f"/requests/{first['id']}")

    colleague.get_by_text("Comment for your colleagues").click()
    colleague.get_by_label("Comment The agent").fill("Ask which branch.")
    colleague.get_by_role("button", name="Add comment").click()
    expect(page.locator(".timeline")).to_contain_text("Ask which branch.")
    page.keyboard.press("q")
    page.get_by_label("What do you want to know?").fill("Which branch?")
    page.keyboard.press("Control+Enter")
    assert agent.wait(first)["cancellation"]["reason"] == "Which branch?"

    revised = agent.ask_to_run("shell", CALL, conversation="c", context="On main.")
    page.goto(f"/requests/{revised['id']}")
    expect(page.locator(".earlier")).to_contain_text("Which branch?")
    expect(page.get_by_text("Also allow more like this")).to_be_hidden()
    page.get_by_role("radio", name="Approve").check()
    page.get_by_text("Also allow more like this").click()
    page.get_by_role("radio", name="This exact call").check()
    check_accessible(page)
    page.get_by_role("button", name="Approve and allow").click()
    assert agent.wait(revised)["response"]["approved"]

    spent, unspent = (agent.ask_to_run("shell", CALL, conversation="c") for _ in range(2))
    page.goto(f"/requests/{spent['id']}/card")  # with no socket to say that it has been used
    agent.redeem(spent, "shell", CALL)
    page.get_by_role("button", name="Take the approval back").click()
    expect(page.get_by_role("alert")).to_contain_text("Too late to take it back")

    page.goto(f"/history/{unspent['id']}")
    page.get_by_role("button", name="Take the approval back").click()
    expect(page.locator(".receipt")).to_contain_text("Approval taken back")
    assert agent.redeem(unspent, "shell", CALL).json()["code"] == "approval_revoked"

    page.goto("/grants")
    check_accessible(page)
    page.get_by_role("listitem").filter(has_text=agent.name).get_by_role("button").click()
    expect(page.get_by_text(f"Revoked. {agent.name} must ask again.")).to_be_visible()
