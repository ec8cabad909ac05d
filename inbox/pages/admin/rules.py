"""Settings: the rules, their order, and a place to try them."""

import json
from fnmatch import fnmatchcase
from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect

from inbox.pages.admin import editing
from inbox.pages.admin.editing import Draft, JsonObjectField, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import keys
from inbox.services.common.errors import Invalid, NotFound
from inbox.services.configuration import config, rules
from inbox.services.configuration.config_schema import Cost, Rule, Sensitivity

_EFFECTS = [("ask", "Ask a person"), ("allow", "Allow without asking"), ("deny", "Deny")]
_EXAMPLE = '{"amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 20}}'


def _label_field(values: object, help_text: str) -> forms.Field:
    choices = [("", "Not set"), *((value, value.capitalize()) for value in get_args(values))]
    return forms.ChoiceField(choices=choices, required=False, help_text=help_text)


def _rule_named(name: str) -> Rule | None:
    return next((rule for rule in config.current().rules if rule.name == name), None)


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
        help_text="A JSON Schema for each argument. If one is missing or of another type, a "
        "person is asked. A rule that allows must list every argument of the call.",
    )
    effect = forms.ChoiceField(
        choices=_EFFECTS, initial="ask", widget=forms.RadioSelect(attrs={"class": "options"})
    )
    cost = _label_field(Cost, "Shown to the reviewer.")
    data_sensitivity = _label_field(Sensitivity, "For sensitive data, notices carry only a link.")

    def __init__(self, data: QueryDict | None, rule: Rule | None) -> None:
        self.rule_name = rule.name if rule else ""
        initial = rule.model_dump() if rule else {}
        if rule and rule.when is not None:
            initial["when"] = _one_argument_a_line(rule.when)
        super().__init__(data, initial)
        self.fields["when"].widget.attrs["placeholder"] = _EXAMPLE
        self.fields["route"] = forms.ChoiceField(
            label="Route to ask on",
            choices=[("", "The agent's choice"), *((one, one) for one in config.current().routes)],
            required=False,
        )

    def part(self) -> object:
        rule = _rule_named(self.rule_name)
        return rule and rule.model_dump()

    def apply(self, draft: Draft, actor: str) -> None:
        given = {name: self.cleaned_data[name] for name in Rule.model_fields}
        names = [rule.name for rule in draft["rules"]]
        index = names.index(self.rule_name) if self.rule_name in names else len(names)
        self.place = f"rules[{index}]"
        if given["name"] != self.rule_name and given["name"] in names:
            raise Invalid(f"{self.place}.name: another rule has this name.")
        draft["rules"][index : index + 1] = [{key: given[key] for key in given if given[key] != ""}]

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


def _order_version() -> str:
    return config.version_of([rule.name for rule in config.current().rules])


def _move(http: SignedInRequest) -> None:
    with config.editing(actor=http.user.email) as draft:
        listed = draft["rules"]
        places = {str(index): index for index in range(len(listed) - 1)}
        upper = places.get(http.POST["swap"])
        if upper is None or http.POST.get("version") != _order_version():
            messages.error(http, "Someone else changed the rules meanwhile, so nothing was moved.")
            return
        listed[upper], listed[upper + 1] = listed[upper + 1], listed[upper]
    messages.success(http, f"{listed[upper].name} now comes before {listed[upper + 1].name}.")


def _rows() -> list[dict[str, Any]]:
    """Each rule, with the earlier one, if any, that takes every call away from it."""
    rows = []
    exact: dict[str, str] = {}
    starred: dict[str, str] = {}
    for rule in config.current().rules:
        covering = (name for glob, name in starred.items() if fnmatchcase(rule.action, glob))
        when = rule.when is not None and json.dumps(rule.when, ensure_ascii=False)
        hidden_by = exact.get(rule.action) or next(covering, None)
        rows.append({"rule": rule, "when": when, "hidden_by": hidden_by})
        if rule.when is None and rule.agent is None:
            exact.setdefault(rule.action, rule.name)
            if "*" in rule.action and not {"?", "["} & set(rule.action):
                starred.setdefault(rule.action, rule.name)
    return rows


def rule_list(http: SignedInRequest) -> HttpResponse:
    if "swap" in http.POST:
        _move(http)
        return redirect("settings_rules")
    form = SampleForm(editing.posted(http))
    return editing.page(
        http, "rules", form, version=_order_version(), rows=_rows(), verdict=form.verdict()
    )


def rule(http: SignedInRequest) -> HttpResponse:
    name = http.GET.get("name", "")
    found = _rule_named(name)
    if name and found is None:
        raise NotFound("No rule has this name. It may have been renamed or deleted.")
    form = RuleForm(editing.posted(http), found)
    what = f"the rule {http.POST.get('name')}"
    return editing.saved(http, form, what, "settings_rules") or editing.page(http, "rule", form)
