import json

import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from hypothesis import given, settings
from hypothesis import strategies as st

from askhuman import forms
from inbox.pages.card import inputs
from tests.card.visitor import Visitor

AWKWARD = {
    "whole": 1.0,
    "huge": 2**80 + 1,
    "nothing": None,
    "crlf": "\r\na\r\nb\r\n",
    "mixed": "a\rb\nc\r\n",
    "nul": "a\0b\u202e",
    "spaces": "  ",
    "empty": "",
    "digits": "007",
    "flag": False,
    "nested": {"list": [1, 2.0, "3"], "none": [], "rows": [{"a": 1}, {}], "api_key": "k"},
    "day": "next week",
    "at": "2030-01-01T10:00:00.120+02:00",
    "picks": ["b", "a", "b"],
    "many": list(range(400)),
}
SCHEMA = {
    "properties": {
        "to": {"type": "string", "format": "email"},
        "count": {"type": "integer", "maximum": 5},
        "nothing": {"type": ["string", "null"]},
        "day": {"anyOf": [{"type": "string", "format": "date"}, {"type": "string"}]},
        "at": {"type": "string", "format": "date-time"},
        "picks": {"type": "array", "items": {"enum": ["a", "b"]}},
        "unsent": {"type": "integer", "default": 9},
        "options": {"type": "object"},
    }
}
MAIL = {"to": "a@example.com", "count": 3}


def approve(page):
    assert "Check your changes" in page.choose("Approve").press().text
    return page.press()


@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_untouched_arguments_are_no_edit(agent, oncall, schema):
    request = agent.ask_to_run("run", AWKWARD, editable=True, schema=schema)
    assert oncall.open(request).press("edit").choose("Approve").press().status == 303
    assert agent.read(request)["response"]["edited"] is False


@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_an_edit_leaves_every_other_value_exact(agent, oncall, schema):
    request = agent.ask_to_run("send", AWKWARD | MAIL, editable=True, schema=schema)
    approve(oncall.open(request).press("edit").fill("count", "4"))
    response = agent.read(request)["response"]
    assert json.dumps(response["arguments"]) == json.dumps(AWKWARD | MAIL | {"count": 4})
    assert response["edited"] is True
    assert "Approved with changes" in oncall.open(request).text
    assert "count Before3 After4" in oncall.text


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.dictionaries(st.text(max_size=3), json_values, min_size=1, max_size=3))
def test_any_arguments_pass_through_a_browser_unchanged(arguments):
    fields = forms.for_arguments(arguments, None)
    drawn = inputs.bind(fields, QueryDict(), arguments)
    html = render_to_string("card/input.html", {"input": drawn, "is_root": True})
    page = Visitor(None).read(f'<form action="">{html}<button name=op value=send></button></form>')
    returned = inputs.bind(fields, QueryDict(page.form_data()[1]), arguments)
    assert not returned.changed
    assert json.dumps(returned.value) == json.dumps(arguments)


def test_edited_text_keeps_its_line_ends_and_hidden_characters(agent, oncall):
    request = agent.ask_to_run("write", {"body": "a\0\r\nb"}, editable=True)
    page = oncall.open(request).press("edit")
    approve(page.fill("body", page.control("body")["value"] + "\nc"))
    assert agent.read(request)["response"]["arguments"] == {"body": "a\0\r\nb\r\nc"}


def test_fields_take_their_types_from_the_values_where_there_is_no_schema(agent, oncall):
    arguments = {"force": True, "ratio": 0.5, "code": "1", "limit": None}
    page = oncall.open(request := agent.ask_to_run("run", arguments, editable=True)).press("edit")
    approve(page.choose("No").fill("ratio", "2.5").fill("code", "02").fill("limit", "[7]"))
    edited = agent.read(request)["response"]["arguments"]
    assert edited == {"force": False, "ratio": 2.5, "code": "02", "limit": [7]}


def test_removing_a_row_leaves_the_others_exact(agent, oncall):
    request = agent.ask_to_run("run", {"args": ["a", "", "c\r"]}, editable=True)
    approve(oncall.open(request).press("edit").press("Remove args 1").press("Add to args"))
    assert agent.read(request)["response"]["arguments"] == {"args": ["", "c\r"]}


def test_only_the_edit_that_was_reviewed_is_approved(agent, oncall):
    request = agent.ask_to_run("send", MAIL, editable=True)
    page = oncall.open(request).press("edit").fill("count", "4").choose("Approve").press()
    assert "count Before3 After40" in page.fill("count", "40").press().text
    assert agent.read(request)["status"] == "pending"
    page.press()
    assert agent.read(request)["response"]["arguments"]["count"] == 40


def test_an_edit_that_breaks_the_schema_stays_open(agent, oncall):
    request = agent.ask_to_run("send", MAIL, editable=True, schema=SCHEMA)
    page = oncall.open(request).press("edit").fill("to", "nobody").fill("count", "6")
    page.fill("options", "{").choose("Approve").press()
    assert page.error_at("to") == "Must be an email address, such as name@example.com."
    assert page.error_at("count") == "Must be at most 5."
    assert page.error_at("options").startswith("Enter valid JSON")
    assert agent.read(request)["status"] == "pending"
    page.choose("Reject").press()
    assert agent.read(request)["response"]["approved"] is False


def test_an_edit_that_a_rule_denies_is_refused_before_review(agent, admin, oncall):
    rule = {"name": "bulk", "action": "send", "effect": "deny", "when": {"count": {"minimum": 9}}}
    admin.configure(rules=[rule])
    page = oncall.open(agent.ask_to_run("send", MAIL, editable=True)).press("edit")
    assert page.fill("count", "10").choose("Approve").press().status == 403
    assert ("The rule bulk denies" in page.text, page.control("count")["value"]) == (True, "10")


def test_arguments_are_editable_only_if_the_agent_said_so(agent, oncall):
    request = agent.ask_to_run("send", MAIL)
    page = oncall.open(request)
    assert "edit" not in page.buttons()
    page.control("Note").update(name="editing")
    page.control("Reject").update(name="f-1", value="4", type="hidden")
    assert page.choose("Approve").press().status == 422
    assert agent.read(request)["status"] == "pending"
