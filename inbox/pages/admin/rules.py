"""Settings: the rules, their order, and a place to try them."""

import json
from fnmatch import fnmatchcase
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from askhuman.text import mask_secrets
from inbox.pages.admin import condition_words, editing, fields, listing, rule_form
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.admin.fields import JsonObjectField
from inbox.pages.admin.rule_form import RuleForm
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import keys
from inbox.services.common.errors import Conflict, NotFound
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Limit, Rule
from inbox.services.configuration.policy import rules
from inbox.services.delivery import advice
from inbox.services.reports import evidence

_OUTCOMES: dict[evidence.Outcome, str] = {
    "approved": "approved by a person",
    "edited": "edited before being approved",
    "rejected": "rejected by a person",
    "automatic": "decided automatically",
    "undecided": "left without an answer",
}


def _rule_named(name: str) -> Rule | None:
    return config.current().rules_by_name.get(name)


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
        if rule.when is None and rule.agent is None and rule.limit is None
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
            "when": rule.when is not None and condition_words.in_words(rule.when)[:300],
            "limit": rule.limit and _limit_in_words(rule.limit),
            "hidden_by": hidden_by.get(rule.name),
            "for_no_agent": for_no_agent.get(rule.name),
        }
        for number, rule in shown
    ]


def _limit_in_words(limit: Limit) -> str:
    parts = [f"{limit.count:,} calls"] if limit.count else []
    parts += [f"{name} {most:,.15g}" for name, most in limit.sum.items()]
    return f"Up to {' and '.join(parts)} in {fields.duration_text(limit.per_seconds)}"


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
    form = RuleForm(editing.posted(http), name, _initial(http, name))
    if button := http.POST.get("condition"):
        return editing.page(http, "rule", form.after_button(button))
    if http.POST.get("do") == "try":
        return _with_trial(http, form)
    if not editing.saved(http, form, f"the rule {http.POST.get('name')}", "settings_rules"):
        return editing.page(http, "rule", form)
    return _list_at(http, form.cleaned_data.get("name", ""))


def _initial(http: SignedInRequest, name: str) -> dict[str, Any]:
    if http.method == "POST" or not (wanted := http.GET.get("draft")):
        return rule_form.initial_for(_rule_named(name))
    for draft in evidence.drafts():
        if draft.rule.name == wanted:
            return {**rule_form.initial_for(draft.rule), "position": draft.position}
    raise NotFound("This draft is no longer suggested.")


def _with_trial(http: SignedInRequest, form: RuleForm) -> HttpResponse:
    if (trial := form.trial()) is None:
        return editing.page(http, "rule", form)
    outcomes = [
        (words, trial.decided[one]) for one, words in _OUTCOMES.items() if trial.decided[one]
    ]
    examples = [
        (call, json.dumps(mask_secrets(call.arguments), ensure_ascii=False)[:200])
        for call in trial.examples
    ]
    return editing.page(http, "rule", form, trial=trial, outcomes=outcomes, examples=examples)


def _list_at(http: SignedInRequest, name: str) -> HttpResponse:
    """The page of the list on which a rule that was just saved stands."""
    url = reverse("settings_rules")
    if saved := _rule_named(name):
        for warning in advice.on_rules([saved]):
            messages.warning(http, warning)
        if before := list(config.current().rules_by_name).index(name) // listing.PAGE_SIZE:
            url += f"?page={before + 1}"
    return redirect(url)
