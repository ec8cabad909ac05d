"""What the agent's own type would refuse comes back for correction."""

import json
import re
from datetime import date, datetime
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    Field,
    FutureDate,
    NaiveDatetime,
    ValidationError,
    create_model,
)

from askhuman import forms
from askhuman.forms import patterns
from inbox.services.schemas import json_schemas
from inbox.services.schemas.errors import InvalidField
from tests.support.callers import body_of

# What z.toJSONSchema gave, in Zod 4.6, for each of these types.
ZOD = json.loads(Path(__file__).with_name("zod_4_types.json").read_text())
Money = Annotated[Decimal, Field(gt=0, le=500, decimal_places=2)]


class Priority(IntEnum):
    VERY_HIGH = 2
    LOW = 1


class Line(BaseModel):
    item: str = "widget"
    quantity: int = 1


def model_with(annotation):
    return create_model("Form", part=annotation)


def with_limits(annotation):
    return model_with(annotation).model_json_schema(schema_generator=forms.SchemaWithLimits)


def plain(annotation):
    """As release 0.1.0's client, and anyone who calls the API directly, writes it."""
    return model_with(annotation).model_json_schema()


def from_pydantic_2_12(pattern):
    schema = plain(Money)
    schema["properties"]["part"]["anyOf"][1]["pattern"] = r"^(?!^[-+.]*$)[+-]?0*" + pattern
    return schema


def from_zod(name):
    return {"$schema": ZOD["$schema"], "properties": {"part": ZOD["properties"][name]}}


def problem_with(schema, value, **options):
    found = next(json_schemas.objections(schema, {"part": value}, **options), None)
    return found.advice if found else ""


PLACES_IN_PATTERN = from_pydantic_2_12(r"\d*\.?\d{0,2}0*$")
TOO_PRECISE = "Must have at most 2 decimal places."
OUT_OF_BOUNDS = {
    "900.00": "Must be at most 500.",
    "-5.50": "Must be more than 0.",
    "500.000000000000000001": "",
    "1,200.50": "Enter a number with no commas or units, such as 1200.50.",
    "NaN": "Enter a number",
}


@pytest.mark.parametrize(
    ("schema", "refusals"),
    [
        (plain(Money), OUT_OF_BOUNDS),
        (with_limits(Money | None), OUT_OF_BOUNDS | {"12.345": TOO_PRECISE}),
        (PLACES_IN_PATTERN, OUT_OF_BOUNDS | {"12.345": TOO_PRECISE}),
    ],
)
def test_money_is_held_to_its_limits_at_every_entry_point(
    agent, admin, oncall, stranger, link_to, schema, refusals
):
    form = agent.ask(form=schema)
    edit = agent.ask_to_run("refund", {"part": "90.00"}, editable=True, schema=schema)
    link = link_to(form)
    assert "More than 0, at most 500" in oncall.open(form).text
    for typed, advice in refusals.items():
        editing = oncall.open(edit).press("edit").choose("Approve").fill("part", typed).press()
        errors = [
            editing.error_at("part"),
            stranger.open(link).fill("Part", typed).press().error_at("Part"),
        ]
        replies = [
            admin.try_answer(form, data={"part": typed}),
            admin.try_answer(edit, approved=True, arguments={"part": typed}),
            stranger.client.post(link, {"data": {"part": typed}}, "application/json"),
        ]
        errors += [body_of(reply, 422)["detail"].partition(".part: ")[2] for reply in replies]
        assert all(error and error.startswith(advice) for error in errors), errors
    oncall.open(form).fill("Part", "499.90").press()
    assert agent.read(form)["response"]["data"] == {"part": "499.90"}


@settings(max_examples=150)
@given(
    limits=st.fixed_dictionaries(
        {},
        optional={
            "gt": st.sampled_from([0, Decimal("0.1")]),
            "le": st.sampled_from([500, Decimal("99.99")]),
            "multiple_of": st.just(Decimal("0.05")),
            "decimal_places": st.integers(0, 3),
            "max_digits": st.integers(3, 5),
        },
    ),
    text=st.from_regex(r"-?[0-9]{1,4}(\.[0-9]{1,4})?(e-?[0-2])?", fullmatch=True),
    as_number=st.booleans(),
)
def test_the_server_takes_just_the_decimals_that_pydantic_takes(limits, text, as_number):
    annotation, value = Annotated[Decimal, Field(**limits)], float(text) if as_number else text
    try:
        is_taken = bool(model_with(annotation).model_validate_json(json.dumps({"part": value})))
    except ValidationError:
        is_taken = False
    assert (problem_with(with_limits(annotation), value) == "") is is_taken


Validated = Annotated[Decimal, AfterValidator(abs), Field(le=Decimal("5.5"), decimal_places=1)]
DIGITS_IN_PATTERN = from_pydantic_2_12(r"(?:\d{0,2}|(?=[\d.]{1,5}0*$)\d{0,2}\.\d{0,2}0*$)")


@pytest.mark.parametrize(
    ("schema", "taken", "refused"),
    [
        (PLACES_IN_PATTERN, 12.34, 12.345),
        (DIGITS_IN_PATTERN, "99.50", "100"),
        (plain(Validated), "5.50", "5.60"),
        (plain(Validated), 1.2, 1.25),
        (with_limits(Decimal), "1e3", "ten"),
        (plain(Decimal), "1200.50", "$1,200.50"),
        (plain(list[Money]), ["5.00"], ["5.00", "900.00"]),
        (plain(Money | Literal["all"]), "all", "some"),
        (plain(float | str), "unlimited", None),
        (with_limits(float | str), "50%", None),
        (plain(Annotated[int, Field(le=5)] | str), "room 12", 12),
        (from_zod("number_or_text"), "room 12", None),
        (with_limits(Annotated[date, Field(gt=date(2030, 1, 1))]), "2030-01-02", "2030-01-01"),
        (with_limits(FutureDate), "2999-01-01", "2020-01-01"),
        (with_limits(NaiveDatetime), "2030-01-01T10:00:00", "2030-01-01T10:00:00Z"),
        (with_limits(AwareDatetime | None), "2030-01-01T10:00:00Z", "2030-01-01T10:00:00"),
    ],
)
def test_a_type_takes_and_refuses_what_the_agents_own_does(schema, taken, refused):
    assert problem_with(schema, taken) == ""
    with pytest.raises(InvalidField) as refusal:
        json_schemas.check_value(schema, {"part": refused}, "data")
    assert refusal.value.path[:2] == ("data", "part")


def edited(agent, oncall, arguments, label, text, schema=None, nth=0):
    request = agent.ask_to_run("run", arguments, editable=True, schema=schema)
    page = oncall.open(request).press("edit").fill(label, text, nth).choose("Approve").press()
    assert "Check your changes" in page.text
    page.press()
    return agent.read(request)["response"]["arguments"]


def test_text_that_the_agent_sent_is_not_taken_for_a_mistyped_decimal(agent, oncall):
    arguments = {"part": "50%", "count": 1}
    assert edited(agent, oncall, arguments, "count", "2", plain(float | str))["count"] == 2


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        ("2030-01-01T10:00:00", "2030-01-02 11:00", "2030-01-02T11:00:00"),
        ("2030-01-01T10:00:00Z", "2030-01-02 11:00", "2030-01-02T11:00:00Z"),
        ("2030-01-01T10:00:00+02:00", "2030-01-02 11:00", "2030-01-02T11:00:00+02:00"),
        ("2030-01-01T10:00:00+02:00", "2030-01-02T11:00+01:00", "2030-01-02T11:00:00+01:00"),
    ],
)
def test_an_edited_date_time_keeps_its_zone_or_its_lack_of_one(agent, oncall, before, typed, after):
    assert edited(agent, oncall, {"part": before}, "part", typed, plain(datetime))["part"] == after


def test_a_row_added_beside_naive_date_times_is_naive(agent, oncall):
    arguments = {"part": ["2030-01-01T10:00:00"]}
    request = agent.ask_to_run("run", arguments, editable=True, schema=plain(list[datetime]))
    page = oncall.open(request).press("edit").press("Add to part").choose("Approve")
    page.fill("part 2", "2030-01-02T11:00Z").press()
    assert page.error_at("part 2") == "Leave out the time zone."
    page.fill("part 2", "2030-01-02T11:00").press().press()
    assert agent.read(request)["response"]["arguments"]["part"][1] == "2030-01-02T11:00:00"


@pytest.mark.parametrize(
    ("name", "picked", "value"),
    [
        ("milliseconds", "2030-02-01T09:30", "2030-02-01T09:30:00.000Z"),
        ("minutes", "2030-02-01T09:30", "2030-02-01T09:30Z"),
        ("local", "2030-02-01T09:30", "2030-02-01T09:30:00"),
        ("offset", "2030-02-01T09:30", "2030-02-01T09:30:00Z"),
        ("time_in_milliseconds", "09:30", "09:30:00.000"),
        ("time_in_minutes", "09:30", "09:30"),
    ],
)
def test_a_picked_moment_is_spelled_as_zod_wants_it(agent, oncall, name, picked, value):
    page = oncall.open(request := agent.ask(form=from_zod(name)))
    assert page.control("Part")["type"] in ("datetime-local", "time")
    page.fill("Part", picked).press()
    assert agent.read(request)["response"]["data"] == {"part": value}


def test_an_int_enum_is_chosen_by_name(agent, oncall):
    oncall.open(request := agent.ask(form=with_limits(Priority))).choose("Very high").press()
    assert agent.read(request)["response"]["data"] == {"part": 2}
    field = forms.read(with_limits(Priority)).children[0]
    assert [forms.parse(field, typed) for typed in ("low", "1")] == [1, 1]


def matching(pattern, **more):
    return plain(Annotated[str, Field(pattern=pattern, **more)])


@pytest.mark.parametrize(
    ("schema", "advice"),
    [
        (matching(r"^[A-Z]{3}-\d{4}$"), "Must be 3 capital letters, then “-”, then 4 digits."),
        (matching(r"^[a-z0-9_]+$"), "Must be 1 or more small letters, digits or “_”."),
        (matching(r"^(eu|us)-\d$"), "Must be “eu” or “us”, then “-”, then 1 digit."),
        (matching(r"^\d{5}(-\d{4})?$"), "Must be 5 digits, then optionally (“-”, then 4 digits)."),
        (matching(r"^\p{Greek}+$", examples=["βγ"]), 'the agent asks for, such as "βγ".'),
        (from_zod("starts_with"), "Must start with “INV-”."),
        (from_zod("ends_with"), "Must end with “.csv”."),
        (from_zod("email"), "Must be an email address, such as name@example.com."),
        (from_zod("minutes"), "Must be a date and a time in the form 2030-12-31T14:30Z."),
    ],
)
def test_a_pattern_is_explained_in_words(schema, advice):
    assert problem_with(schema, "?!").endswith(advice)


def test_a_pattern_is_shown_as_it_is_only_where_words_fail(agent, oncall):
    assert forms.limits_of(forms.read(plain(str)).children[0]) == []
    for pattern, is_shown in ((r"^\d{5}$", False), (r"^\p{Greek}+$", True)):
        page = oncall.open(agent.ask(form=matching(pattern))).fill("Part", "x").press()
        assert (page.status, pattern in page.text) == (422, is_shown)


def test_arguments_that_a_schema_fixes_or_forbids_are_not_offered(agent, oncall):
    tree = {"children": [{"api_key": "sk-1"}]}
    schema = {"properties": {"tree": {"const": tree}, "extra": False}, "required": ["tree"]}
    arguments = {"tree": tree, "depth": 1}
    assert edited(agent, oncall, arguments, "depth", "2", schema) == {"tree": tree, "depth": 2}
    page = oncall.open(agent.ask_to_run("run", arguments, editable=True, schema=schema))
    assert "Reveal and edit tree" in page.press("edit").text
    assert "extra" not in page.text


@given(st.text(r"a1-^$.*+?()[]{}|\:,dw", max_size=12))
def test_no_pattern_breaks_its_explanation(pattern):
    assert re.fullmatch(r"|(be|start with|end with|contain) .+", patterns.in_words(pattern))


def test_an_untouched_row_of_defaults_is_left_out_unless_it_is_ticked(agent, oncall):
    untouched, mixed = (agent.ask(form=plain(list[Line])) for _ in range(2))
    oncall.open(untouched).press()
    assert agent.read(untouched)["response"]["data"] == {"part": []}
    page = oncall.open(mixed).choose("Include this row").press("Add to Part").press("Add to Part")
    page.fill("Quantity", "3", nth=2).press()
    rows = agent.read(mixed)["response"]["data"]["part"]
    assert rows == [{"item": "widget", "quantity": 1}, {"item": "widget", "quantity": 3}]


def test_a_whole_number_with_no_schema_may_become_a_fraction(agent, oncall):
    assert edited(agent, oncall, {"amount": 90}, "amount", "45.50") == {"amount": 45.5}


@pytest.mark.parametrize("other", [{"sku": "b"}, {"sku": None, "gift": True}, {"sku": 7}])
def test_one_of_two_rows_with_different_keys_is_edited_alone(agent, oncall, other):
    rows = [{"sku": "a", "price": 9, "note": "x"}, other]
    after = edited(agent, oncall, {"rows": rows}, "price", "8")["rows"]
    assert after == [{**rows[0], "price": 8}, other]
    after = edited(agent, oncall, {"rows": rows}, "price", "8", nth=1)["rows"]
    assert after == [rows[0], {**other, "price": 8}]


@pytest.mark.parametrize("last", [str, list[str], list[Literal["a", "b"]], Money | None])
def test_a_form_may_have_exactly_300_fields(agent, oncall, last):
    fields = {f"field_{number}": (str, "x") for number in range(299)}
    model = create_model("Form", **fields, last=(last, None))
    request = agent.ask(form=model.model_json_schema())
    assert oncall.open(request).press().status == 303
    assert len(agent.read(request)["response"]["data"]) >= 299


def test_invisible_characters_are_no_answer(agent, oncall):
    assert (
        "Write your answer." in oncall.open(agent.ask()).fill("Your answer", "\u200b").press().text
    )
    page = oncall.open(agent.ask(form=plain(str))).fill("Part", "\u200b \u2060").press()
    assert page.error_at("Part") == "Fill this in."
    assert "Say why" in page.fill("Reason", "\ufeff").press("dismiss").text


def test_a_form_that_is_asked_again_shows_the_values_and_the_agents_error(agent, oncall):
    schema = plain(Line) | {"x-error": "The order is too small."}
    schema["properties"]["part"] |= {"default": {"item": "bolt"}, "x-error": "Not in <stock>."}
    page = oncall.open(request := agent.ask(form=schema))
    assert "The order is too small." in page.text
    assert ("Not in <stock>." in page.text, page.control("Item")["value"]) == (True, "bolt")
    page.fill("Item", "nut").press()
    assert agent.read(request)["response"]["data"] == {"part": {"item": "nut"}}
