"""What only a browser shows: pickers, layout, colours and the direction of text."""

import struct
import zlib
from decimal import Decimal

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel, Field

from askhuman.forms import SchemaWithLimits
from tests.support.browser import PHONE, check_accessible
from tests.support.callers import body_of

DATED = {"properties": {"name": {"type": "string"}, "due": {"type": "string", "format": "date"}}}
ARABIC = "Stripe رفض الدفع، هل نعيد المحاولة؟"


class Line(BaseModel):
    item: str = "widget"


class Refund(BaseModel):
    amount: Decimal = Field(gt=0, le=500, decimal_places=2)
    lines: list[Line]


@pytest.fixture
def show(service, signed_in_page):
    def show(request, *who, **options):
        page = signed_in_page(service, *who, **options)
        page.expected_errors.append("422|403")
        page.goto(f"/requests/{request['id']}")
        return page

    return show


def send(page):
    page.locator(".answer .send").press("Enter")


def choose(page, label):
    page.get_by_role("radio", name=label).check()


def editing(page):
    page.get_by_role("button", name="Edit arguments").click()
    expect(page.get_by_role("heading", name="Edit the arguments")).to_be_visible()
    return page


def is_uncovered(locator):
    return locator.evaluate("""(one) => {
        const { left, width, top, bottom } = one.getBoundingClientRect();
        return [top + 2, bottom - 2].every((y) =>
            one.contains(document.elementFromPoint(left + width / 2, y)));
    }""")


def test_money_shows_its_limits_and_an_untouched_row_is_not_sent(service, show):
    request = service.agent.ask(form=Refund.model_json_schema(schema_generator=SchemaWithLimits))
    page = show(request, viewport=PHONE)
    amount = page.get_by_label("Amount")
    expect(amount).to_have_accessible_description(
        "More than 0, at most 500, up to 2 decimal places"
    )
    amount.fill("900.00")
    send(page)
    expect(page.locator(".field-error")).to_have_text("Must be at most 500.")
    check_accessible(page)
    amount.fill("90.50")
    send(page)
    assert service.agent.wait(request)["response"]["data"] == {"amount": "90.50", "lines": []}


@pytest.mark.parametrize("has_script", [True, False])
def test_a_date_that_does_not_exist_is_not_sent_as_empty(service, show, has_script):
    request = service.agent.ask(form=DATED)
    page = show(request, java_script_enabled=has_script, locale="en-US")
    due = page.get_by_label("Due")
    due.press_sequentially("02302027")
    send(page)
    expect(due).to_be_focused()
    if has_script:
        expect(page.locator(".field-error")).to_contain_text("does not exist")
    due.fill("2027-02-28")
    expect(page.locator(".field-error")).to_have_count(0)
    send(page)
    assert service.agent.wait(request)["response"]["data"] == {"due": "2027-02-28"}


def test_a_half_typed_date_does_not_stop_a_rejection(service, show):
    request = service.agent.ask_to_run("bill", {"name": "a"}, editable=True, schema=DATED)
    page = editing(show(request))
    page.get_by_label("due").press_sequentially("02")
    choose(page, "Reject")
    send(page)
    assert service.agent.wait(request)["response"]["approved"] is False


def test_undoing_a_reviewed_edit_gives_a_fresh_review(service, show):
    request = service.agent.ask_to_run("refund", {"amount": 90}, editable=True)
    page = editing(show(request))
    page.get_by_label("amount").fill("9")
    choose(page, "Approve")
    send(page)
    expect(page.locator(".changes")).to_have_text("amount Before90 After9")
    page.get_by_label("amount").fill("90")
    expect(page.locator(".changes")).to_be_hidden()
    page.get_by_role("button", name="Review again").click()
    expect(page.locator(".review")).to_contain_text("just as the agent asked")
    assert service.agent.read(request)["status"] == "pending"
    page.get_by_role("button", name="Approve without changes").click()
    response = service.agent.wait(request)["response"]
    assert (response["arguments"], response["edited"]) == ({"amount": 90}, False)


def test_on_a_phone_no_button_covers_an_error(service, show):
    arguments = {f"count_{number}": 1 for number in range(12)}
    request = service.agent.ask_to_run("run", arguments, editable=True)
    page = editing(show(request, viewport=PHONE, has_touch=True))
    choose(page, "Approve")
    page.get_by_label("count_6").fill("many")
    page.get_by_label("count_6").evaluate("(one) => one.scrollIntoView({ block: 'end' })")
    page.keyboard.press("Enter")
    error = page.locator(".field-error")
    assert is_uncovered(error)
    error.evaluate("(one) => one.scrollIntoView({ block: 'end' })")
    assert is_uncovered(error)


def transparent_png():
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 6, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(5)))
        + chunk(b"IEND", b"")
    )


def test_a_transparent_image_and_arabic_are_legible_in_the_dark(service, show):
    upload = service.agent.post("/v1/attachments", files={"file": ("a.png", transparent_png())})
    files = [body_of(upload, 201)["id"]]
    request = service.agent.ask(ARABIC, context=ARABIC, options=[ARABIC, "No"], attachments=files)
    page = show(request, color_scheme="dark")
    expect(page.locator(".files img")).to_have_css("background-color", "rgb(255, 255, 255)")
    texts = page.locator("#card").get_by_text(ARABIC)
    assert texts.evaluate_all("(all) => all.map((one) => one.matches(':dir(rtl)'))") == [True] * 3


def test_the_second_approver_sees_the_first_ones_condition(service, show):
    people = ["first@example.com", "second@example.com"]
    route = {"steps": [{"people": people}], "quorum": 2}
    service.admin.configure(people=[{"email": one} for one in people], routes={"pair": route})
    request = service.agent.ask_to_run("deploy", {"version": "2"}, recipient="pair")
    first, second = (show(request, one, "responder") for one in people)
    choose(first, "Approve")
    first.locator("#answer").fill("Only after <b>17:00</b>")
    send(first)
    comment = second.locator(".quorum .comment")
    expect(comment).to_have_text("first@example.com approved, and wrote:Only after <b>17:00</b>")
    check_accessible(second)
