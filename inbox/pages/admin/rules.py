"""Settings: the rules, their order, and a place to try them."""

import json
from fnmatch import fnmatchcase
from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from inbox.pages.admin import editing, fields, listing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.admin.fields import JsonObjectField
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import keys
from inbox.services.common.errors import Conflict, NotFound
from inbox.services.configuration import config, rules
from inbox.services.configuration.config_schema import Cost, Rule, Sensitivity
from inbox.services.delivery import advice
from inbox.services.schemas.errors import InvalidField

_EFFECTS = [("ask", "Ask a person"), ("allow", "Allow without asking"), ("deny", "Deny")]
_EXAMPLE = '{"amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 20}}'


def _label_field(values: object, help_text: str) -> forms.Field:
    choices = [("", "Not set"), *((value, value.capitalize()) for value in get_args(values))]
    return forms.ChoiceField(choices=choices, required=False, help_text=help_text)


def _rule_named(name: str) -> Rule | None:
    return config.current().rules_by_name.get(name)


def _one_argument_a_line(when: dict[str, Any]) -> str:
    lines = [json.dumps({name: one}, ensure_ascii=False)[1:-1] for name, one in when.items()]
    return "{\n  " + ",\n  ".join(lines) + "\n}"


class RuleForm(PartForm):
    name = forms.CharField(max_length=200, help_text="Shown on each decision that it makes.")
    action = forms.CharField(max_length=200, help_text="A tool's name. * stands for any text.")
    agent = forms.CharField(max_length=200, required=False, help_text="Empty for every agent.")
    when = JsonObjectField(
        label="Only when the arguments match",
        required=False,
        help_text="A JSON Schema for each argument. A call in which one is missing or of another "
        "type is never allowed. A rule that allows must list every argument of the call, and its "
        "patterns must match the whole text.",
    )
    effect = forms.ChoiceField(
        choices=_EFFECTS, initial="ask", widget=forms.RadioSelect(attrs={"class": "options"})
    )
    cost = _label_field(Cost, "Shown to the reviewer.")
    data_sensitivity = _label_field(Sensitivity, "For sensitive data, notices carry only a link.")
    position = forms.IntegerField(label="Move to position", min_value=1, required=False)

    def __init__(self, data: QueryDict | None, name: str) -> None:
        self.rule_name = name
        rule = _rule_named(name)
        initial = rule.model_dump() if rule else {}
        if rule and rule.when is not None:
            initial["when"] = _one_argument_a_line(rule.when)
        super().__init__(data, initial)
        self.fields["when"].widget.attrs["placeholder"] = _EXAMPLE
        self.fields["route"] = forms.ChoiceField(
            label="Route to ask on",
            choices=[("", "The agent's choice"), *((one, one) for one in config.current().routes)],
            required=False,
            widget=fields.LongSelect,
            error_messages=fields.GONE,
        )
        names = list(config.current().rules_by_name)
        self.fields["position"].help_text = (
            f"It is number {names.index(name) + 1} of {len(names)}. Empty leaves it there."
            if rule
            else "Empty puts it last. The first rule that matches decides."
        )

    def part(self) -> object:
        rule = _rule_named(self.rule_name)
        return rule and rule.model_dump()

    def apply(self, draft: Draft, actor: str) -> None:
        saved = _rule_named(self.rule_name)
        given = saved.model_dump() if saved else {}
        given |= {
            name: self.cleaned_data[name] for name in Rule.model_fields if name in self.fields
        }
        names = [rule.name for rule in draft["rules"]]
        if given["name"] != self.rule_name and given["name"] in names:
            raise InvalidField((*self.path, "name"), "Another rule has this name.")
        index = len(names)
        if self.rule_name in names:
            index = names.index(self.rule_name)
            del draft["rules"][index]
        if position := self.cleaned_data["position"]:
            index = min(position - 1, len(draft["rules"]))
        self.path = ("rules", index)
        draft["rules"].insert(index, {key: value for key, value in given.items() if value != ""})

    def remove(self, draft: Draft) -> None:
        draft["rules"] = [rule for rule in draft["rules"] if rule.name != self.rule_name]


class SampleForm(forms.Form):
    action = forms.CharField(max_length=200)
    agent = forms.CharField(max_length=200, initial=keys.DEFAULT_AGENT)
    arguments = JsonObjectField(required=False, help_text="As a JSON object.")

    def verdict(self) -> rules.Verdict | None:
        if not self.is_valid():
            return None
        given = self.cleaned_data
        arguments = given["arguments"] or {}
        return rules.decide(config.current().rules, given["agent"], given["action"], arguments)


class MoveForm(PartForm):
    swap = forms.IntegerField(widget=forms.HiddenInput, min_value=0)  # with the rule after it
    outcome: tuple[str, str] | None = None

    def part(self) -> object:
        return list(config.current().rules_by_name)

    def apply(self, draft: Draft, actor: str) -> None:
        upper, listed = self.cleaned_data["swap"], draft["rules"]
        if self.data.get("version") != self.current_version() or upper + 1 >= len(listed):
            raise Conflict("Someone else changed the rules meanwhile, so nothing was moved.")
        listed[upper], listed[upper + 1] = listed[upper + 1], listed[upper]
        self.outcome = listed[upper].name, listed[upper + 1].name


def _move(http: SignedInRequest) -> HttpResponse:
    form = MoveForm(http.POST, {})
    if form.save(http.user.email) and form.outcome:
        messages.success(http, f"{form.outcome[0]} now comes before {form.outcome[1]}.")
    elif form.effects:
        return editing.page(http, "rule_move", form)
    for error in form.non_field_errors():
        messages.error(http, str(error))
    return redirect(http.get_full_path())


def _hidden_by(shown: list[tuple[int, Rule]]) -> dict[str, str]:
    """For each of these rules, an earlier one that takes every call away from it, if any."""
    always = [
        (number, rule, rule.action.partition("*")[0])
        for number, rule in enumerate(config.current().rules, 1)
        if rule.when is None and rule.agent is None
    ]
    found = {}
    for number, rule in shown:
        # Comparing the starts first spares compiling every pattern.
        earlier = (
            one for at, one, start in always if rule.action.startswith(start) and at < number
        )
        if covering := next((one for one in earlier if _covers(one.action, rule.action)), None):
            found[rule.name] = covering.name
    return found


def _covers(pattern: str, other: str) -> bool:
    return pattern == other or (not {"?", "["} & set(pattern) and fnmatchcase(other, pattern))


def _rows(shown: list[tuple[int, Rule]]) -> list[dict[str, Any]]:
    hidden_by = _hidden_by(shown)
    for_no_agent = advice.rules_for_no_agent(rule for _, rule in shown)
    return [
        {
            "number": number,
            "rule": rule,
            "when": rule.when is not None and json.dumps(rule.when, ensure_ascii=False)[:300],
            "hidden_by": hidden_by.get(rule.name),
            "for_no_agent": for_no_agent.get(rule.name),
        }
        for number, rule in shown
    ]


def rule_list(http: SignedInRequest) -> HttpResponse:
    if "swap" in http.POST:
        return _move(http)
    form = SampleForm(editing.posted(http))
    every_rule, words = config.current().rules, listing.search_words(http)
    found = [
        (number, rule)
        for number, rule in enumerate(every_rule, 1)
        if listing.matches(words, rule.name, rule.action, rule.agent, rule.route, rule.effect)
    ]
    page = listing.page_of(http, found)
    return editing.page(
        http,
        "rules",
        form,
        page=page,
        rows=_rows(list(page)),
        count=len(every_rule),
        version=MoveForm(None, {}).current_version(),
        verdict=form.verdict(),
    )


def rule(http: SignedInRequest) -> HttpResponse:
    name = http.GET.get("name", "")
    if name and _rule_named(name) is None and not editing.was_opened(http):
        raise NotFound("No rule has this name. It may have been renamed or deleted.")
    form = RuleForm(editing.posted(http), name)
    if not editing.saved(http, form, f"the rule {http.POST.get('name')}", "settings_rules"):
        return editing.page(http, "rule", form)
    return _list_at(http, form.cleaned_data.get("name", ""))


def _list_at(http: SignedInRequest, name: str) -> HttpResponse:
    """The page of the list on which a rule that was just saved stands."""
    url = reverse("settings_rules")
    if saved := _rule_named(name):
        for warning in advice.on_rules([saved]):
            messages.warning(http, warning)
        if before := list(config.current().rules_by_name).index(name) // listing.PAGE_SIZE:
            url += f"?page={before + 1}"
    return redirect(url)
