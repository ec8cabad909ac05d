import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, create_model

from askhuman import forms
from tests.support.callers import body_of

# What z.toJSONSchema gave, in Zod 4.6, for an object with a field of each kind.
ZOD = json.loads(Path(__file__).with_name("zod_4_schema.json").read_text())


class Plan(Enum):
    FREE = "free"
    TEAM = "team"


class Address(BaseModel):
    street: str
    floor: int | None = None


class Order(BaseModel):
    customer: str = Field(min_length=2, description="As on the invoice")
    seats: int = Field(ge=1)
    ratio: float = 1.0
    price: Decimal
    plan: Plan
    region: Literal["a", "b", "c", "d", "e", "f", "south"] | None = None
    extras: set[Literal["sso", "audit"]] = set()
    renews: bool
    starts: date
    call_at: datetime | None = None
    opens: time | None = None
    limit: int | None = Field(5, le=10)
    billing: Address
    shipping: Address | None = None
    stops: list[Address] = []
    codes: list[int]


class Tree(BaseModel):
    children: list["Tree"]


def form_with(annotation):
    return create_model("Form", part=annotation).model_json_schema()


def fill_in_order(page):
    page.fill("Customer", "Example Corp").fill("Seats", " 12 ").fill("Price", "19.90")
    return page.choose("team").choose("No$").fill("Starts", "2030-01-31").fill("Street", "Main St")


def test_a_pydantic_model_comes_back_with_its_types(agent, oncall):
    request = agent.ask(form=Order.model_json_schema())
    page = fill_in_order(oncall.open(request)).choose("south").choose("audit").fill("Limit", "")
    page.fill("Call At", "2030-02-01T09:30").fill("Opens", "08:00").fill("Codes 1", "7")
    assert page.press().status == 303
    data = agent.read(request)["response"]["data"]
    assert list(data) == list(Order.model_fields)
    assert Order.model_validate_json(json.dumps(data)) == Order(
        customer="Example Corp",
        seats=12,
        price=Decimal("19.90"),
        plan=Plan.TEAM,
        region="south",
        extras={"audit"},
        renews=False,
        starts=date(2030, 1, 31),
        call_at=datetime(2030, 2, 1, 9, 30, tzinfo=UTC),
        opens=time(8),
        limit=None,
        billing=Address(street="Main St"),
        codes=[7],
    )
    assert "CustomerExample CorpSeats12" in page.open(request).text


def test_a_zod_schema_comes_back_with_its_types(agent, oncall):
    request = agent.ask(form=ZOD)
    page = oncall.open(request).fill("Email", "a@example.com").fill("Seats", "3")
    page.choose("free").choose("2").fill("Starts", "2030-01-31").fill("Opens", "08:00")
    page.fill("Call at", "2030-02-01T09:30").fill("Street", "Main St").fill("Postcode", "1234")
    assert page.press().error_at("Postcode") == "Must be 5 digits."
    page.fill("Postcode", "01234").press()
    assert agent.read(request)["response"]["data"] == {
        "email": "a@example.com",
        "seats": 3,
        "price": None,
        "plan": "free",
        "level": 2,
        "features": [],
        "renews": True,
        "starts": "2030-01-31",
        "opens": "08:00",
        "call_at": "2030-02-01T09:30:00Z",
        "shipping": None,
        "tags": [],
        "version": "v2",
        "billing": {"street": "Main St", "postcode": "01234"},
    }


def test_every_error_sits_beside_its_field_and_keeps_what_was_typed(agent, oncall):
    request = agent.ask(form=Order.model_json_schema())
    page = oncall.open(request).fill("Customer", "X").fill("Seats", "1,200").fill("Limit", "11")
    assert page.choose("sso").fill("Floor", "2", nth=1).press().status == 422
    assert page.error_at("Customer") == "Must have at least 2 characters."
    assert page.error_at("Seats").startswith("Enter a whole number")
    assert page.error_at("Limit") == "Must be at most 10."
    assert page.error_at("team") == "Choose one."
    assert [page.error_at("Street", nth) for nth in range(3)] == ["Fill this in."] * 2 + [""]
    assert (page.control("Seats")["value"], "checked" in page.control("sso")) == ("1,200", True)
    assert agent.read(request)["status"] == "pending"


def test_a_list_that_needs_an_item_asks_for_its_empty_row_to_be_filled(agent, oncall):
    tags = {"type": "array", "minItems": 1, "items": {"type": "string"}}
    request = agent.ask(form={"required": ["tags"], "properties": {"tags": tags}})
    page = oncall.open(request).press()
    assert (page.status, "Fill in at least 1." in page.text) == (422, True)
    assert "Must have at least 1 item." in page.press("Remove Tags 1").press().text


def test_lists_grow_and_shrink_without_javascript(agent, oncall):
    request = agent.ask(form=Order.model_json_schema())
    page = fill_in_order(oncall.open(request)).fill("Codes 1", "1")
    for number in (2, 3, 4):
        assert "field-error" not in page.press("Add to Codes").html
        page.fill(f"Codes {number}", "" if number == 3 else str(number))
    page.press("Remove Codes 2").fill("Street", "Side St", nth=2).press()
    data = agent.read(request)["response"]["data"]
    assert (data["codes"], data["stops"]) == ([1, 4], [{"street": "Side St", "floor": None}])


def test_an_error_in_a_list_finds_its_row_past_an_unused_one(agent, oncall):
    codes = {"type": "array", "items": {"type": "integer", "minimum": 5}, "maxItems": 2}
    page = oncall.open(agent.ask(form={"properties": {"codes": codes}})).press("Add to Codes")
    page.fill("Codes 2", "1").press()
    assert [page.error_at("Codes", nth) for nth in range(2)] == ["", "Must be at least 5."]
    assert "add:f-0" not in page.buttons()


def doubling(levels):
    """A small schema that stands for one of 2**levels parts."""
    halves = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(levels)}
    return {"$defs": {**halves, str(levels): {"type": "string"}}, "$ref": "#/$defs/0"}


def with_part(**part):
    return {"type": "object", "properties": {"part": part}}


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (form_with(dict[str, int]), "form.properties.part: an object needs named properties"),
        (form_with(Any), "form.properties.part: it needs a type"),
        (form_with(list[Any]), "form.properties.part.items: it needs a type"),
        (form_with(tuple[int, str]), "form.properties.part: prefixItems"),
        (form_with(Address | int), "form.properties.part: only text, numbers"),
        ({"type": "string"}, 'form: it must have "type": "object"'),
        ({**with_part(type="string"), "required": ["other"]}, "other is required, but"),
        (with_part(enum=[]), "form.properties.part: it has nothing to choose from"),
        (with_part(type="strng"), "part.type is not a usable JSON Schema: a type is object, array"),
        ({"properties": {str(n): {"type": "string"} for n in range(301)}}, "at most 300 fields"),
    ],
)
def test_a_form_that_cannot_be_drawn_is_refused_by_part(agent, schema, words):
    assert words in body_of(agent.try_ask(form=schema), 422)["detail"]


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (Tree.model_json_schema(), "properties.children.items: its $ref is cyclic"),
        ({"$ref": "#"}, "cyclic"),
        (with_part(**{"$ref": "#/$defs/Gone"}), "properties.part: the $ref #/$defs/Gone"),
        (with_part(**{"$ref": 3}), "properties.part: a $ref must point into"),
        (with_part(**{"$dynamicRef": "#a"}), "properties.part.$dynamicRef"),
        (doubling(15), "too large"),
        (
            {
                "$defs": {str(n): {"$ref": f"#/$defs/{n + 1}"} for n in range(9000)},
                "$ref": "#/$defs/0",
            },
            "too deeply",
        ),
        (with_part(type="string", pattern="((a{200}){200}){200}"), "part.pattern: the pattern"),
        (with_part(type="string", pattern="(a"), "part.pattern: this is not a usable"),
    ],
)
def test_a_schema_that_could_harm_the_server_is_refused(agent, schema, words):
    action = {"name": "run", "editable": True, "schema": schema}
    for fields in ({"form": schema}, {"kind": "approval", "action": action}):
        assert words in body_of(agent.try_ask(**fields), 422)["detail"]


def test_nothing_is_fetched_for_a_schema(agent, sink):
    refused = agent.try_ask(form=with_part(**{"$ref": f"{sink.url}/schema.json"}))
    assert "never remotely" in body_of(refused, 422)["detail"]
    agent.try_ask(form={**with_part(type="string"), "$schema": sink.url, "$id": sink.url})
    assert not sink.calls


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ({"pattern": "^(a+)+$"}, "a" * 100_000 + "!"),
        ({"pattern": r"^(a|aa)+\1$"}, "a" * 80 + "!"),
        ({"pattern": "[ab]*a[ab]{9000}c"}, "ab" * 200_000),
        ({"not": {"pattern": "(?=a*b)"}}, "a" * 100_000 + "b"),
        ({"allOf": [{"maxLength": 1}] * 2000}, "a" * 500_000),
    ],
    ids=range(5),
)
@pytest.mark.timeout(30)
def test_a_costly_check_ends_in_a_refusal(agent, admin, part, text):
    request = agent.ask(form=with_part(type="string", **part))
    assert admin.try_answer(request, data={"part": text}).status_code == 422


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (int, "12345678901234567890123", 12345678901234567890123),
        (int, "1e3", 1000),
        (float, "-.5", -0.5),
        (Decimal, "0.10", "0.10"),
        (int | str, "7", 7),
        (int | str, "007", "007"),
        (bool, "Y", True),
        (Plan, "2", "team"),
        (list[Plan], "Team, 1", ["free", "team"]),
        (datetime, "2030-01-01 01:00+02:00", "2029-12-31T23:00:00Z"),
        (int | None, " ", None),
    ],
)
def test_typed_text_becomes_a_typed_value(annotation, text, value):
    parsed = forms.parse(forms.read(form_with(annotation)).children[0], text)
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        *((float, text) for text in ("1,5", "nan", "1e999", "1_0", "$5")),
        (int, "1.5"),
        (int, "9" * 5000),
        (bool, "1"),
        (Literal[2, 5], "1"),
        (date, "01/02/2030"),
        (datetime, "0001-01-01T00:00+02:00"),
        (str, " "),
    ],
    ids=lambda value: str(value)[:20],
)
def test_text_that_is_unclear_is_never_guessed_at(annotation, text):
    with pytest.raises(forms.Unreadable):
        forms.parse(forms.read(form_with(annotation)).children[0], text)


plain = st.sampled_from([None, True, 0, 1.5, "", "a", [], ["a"], {}, {"a": 1}])
types = st.sampled_from(["string", "integer", "boolean", "object", "array", ["number", "null"]])
schemas = st.recursive(
    st.fixed_dictionaries({"type": types}, optional={"default": plain})
    | st.fixed_dictionaries({}, optional={"enum": st.lists(plain, max_size=3), "const": plain}),
    lambda inner: st.one_of(
        st.fixed_dictionaries(
            {"type": st.just("array"), "items": inner}, optional={"default": plain}
        ),
        st.fixed_dictionaries(
            {"properties": st.fixed_dictionaries({"a": inner}, optional={"b": inner})},
            optional={"required": st.just(["a"]), "default": plain},
        ),
        st.dictionaries(
            st.sampled_from(["anyOf", "allOf"]), st.lists(inner, max_size=2), min_size=1
        ),
    ),
    max_leaves=4,
)


@settings(max_examples=30)
@given(part=schemas, value=plain, typed=st.sampled_from(["", "0", "a"]))
def test_whatever_is_accepted_can_be_drawn_and_posted(agent, oncall, part, value, typed):
    schema = with_part(**part)
    action = {"name": "run", "arguments": {"part": value}, "editable": True, "schema": schema}
    for fields in ({"form": schema}, {"kind": "approval", "action": action}):
        request = body_of(agent.try_ask(**fields), 201, 422)
        if "id" in request:
            page = oncall.open(request).press("edit" if "action" in fields else "dismiss")
            for control in page.controls:
                if control["name"].startswith("f") and control.get("type") != "hidden":
                    control.update(value=typed, checked=None)
            assert page.press().status in (200, 303, 422)
