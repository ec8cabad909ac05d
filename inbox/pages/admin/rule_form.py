"""The form that edits one rule. Its condition is built in words, or typed as JSON."""

import json
from decimal import Decimal
from typing import Any, get_args

from django import forms
from django.http import QueryDict

from inbox.pages.admin import condition_words, fields
from inbox.pages.admin.condition_words import Sentence
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.admin.fields import DurationField, JsonObjectField
from inbox.services.common.errors import Refusal
from inbox.services.configuration import config, config_checks, renaming
from inbox.services.configuration.config_schema import Cost, Rule, Sensitivity
from inbox.services.reports import evidence
from inbox.services.schemas.errors import InvalidField

MOST_LINES = 50
_EFFECTS = [("ask", "Ask a person"), ("allow", "Allow without asking"), ("deny", "Deny")]
_EXAMPLE = '{"amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 20}}'
_PLAIN_FIELDS = ("name", "action", "agent", "effect", "route", "cost", "data_sensitivity")


def _label_field(values: object, help_text: str) -> forms.Field:
    choices = [("", "Not set"), *((value, value.capitalize()) for value in get_args(values))]
    return forms.ChoiceField(choices=choices, required=False, help_text=help_text)


def _text_field(label: str, placeholder: str, help_text: str = "") -> forms.Field:
    widget = forms.TextInput({"placeholder": placeholder, "autocapitalize": "off"})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


def initial_for(rule: Rule | None) -> dict[str, Any]:
    if rule is None:
        return _condition_values(None)
    values = rule.model_dump(include={*_PLAIN_FIELDS}) | _condition_values(rule.when)
    values["ignore"] = ", ".join(rule.ignore)
    if limit := rule.limit:
        sums = (f"{name}: {Decimal(str(most)).normalize():f}" for name, most in limit.sum.items())
        values |= {"per_seconds": limit.per_seconds, "count": limit.count, "sum": ", ".join(sums)}
    return values


def _condition_values(when: dict[str, Any] | None, *, as_json: bool = False) -> dict[str, Any]:
    sentences = condition_words.sentences(when)
    if as_json or sentences is None or len(sentences) > MOST_LINES:
        return {"as_json": True, "when": "" if when is None else _one_argument_a_line(when)}
    return {"as_json": False, **_line_values(sentences)}


def _line_values(sentences: list[Sentence]) -> dict[str, Any]:
    values: dict[str, Any] = {"lines": max(1, len(sentences))}
    for number, sentence in enumerate(sentences):
        values |= {f"{part}-{number}": value for part, value in sentence._asdict().items()}
    return values


def _one_argument_a_line(when: dict[str, Any]) -> str:
    lines = [json.dumps({name: one}, ensure_ascii=False)[1:-1] for name, one in when.items()]
    return "{\n  " + ",\n  ".join(lines) + "\n}"


class RuleForm(PartForm):
    name = forms.CharField(max_length=200, help_text="Shown on each decision that it makes.")
    action = forms.CharField(max_length=200, help_text="A tool's name. * stands for any text.")
    agent = forms.CharField(max_length=200, required=False, help_text="Empty for every agent.")
    as_json = forms.BooleanField(widget=forms.HiddenInput, required=False)
    lines = forms.IntegerField(widget=forms.HiddenInput, required=False)
    when = JsonObjectField(
        label="Only when the arguments match",
        required=False,
        help_text="A JSON Schema for each argument.",
    )
    effect = forms.ChoiceField(
        choices=_EFFECTS, initial="ask", widget=forms.RadioSelect(attrs={"class": "options"})
    )
    ignore = _text_field(
        "Other arguments that may come with it",
        "note, reason",
        "A call with an argument that is neither tested above nor listed here is not allowed.",
    )
    count = forms.IntegerField(label="At most this many calls", min_value=1, required=False)
    sum = _text_field("Adding up to at most", "amount: 500")
    per_seconds = DurationField(label="In any", required=False)
    cost = _label_field(Cost, "Shown to the reviewer.")
    data_sensitivity = _label_field(Sensitivity, "For sensitive data, notices carry only a link.")
    position = forms.IntegerField(label="Move to position", min_value=1, required=False)

    def __init__(self, data: QueryDict | None, name: str, initial: dict[str, Any]) -> None:
        self.rule_name = name
        super().__init__(data, initial)
        self.fields["when"].widget.attrs["placeholder"] = _EXAMPLE
        self.fields["per_seconds"].widget.attrs["placeholder"] = "1 day"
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
            if name in names
            else "Empty puts it last. The first rule that matches decides."
        )
        lines = "" if self.shows_json else str(self["lines"].value() or "")
        self._numbers = range(min(int(lines[:9]), MOST_LINES) if lines.isdecimal() else 0)
        for number in self._numbers:
            self.fields[f"argument-{number}"] = _text_field("Argument", "amount")
            self.fields[f"test-{number}"] = forms.ChoiceField(
                label="Test",
                choices=condition_words.TESTS.items(),
                initial="const",
                widget=fields.LongSelect,
            )
            self.fields[f"value-{number}"] = _text_field("Value", "")

    @property
    def shows_json(self) -> bool:
        return str(self["as_json"].value()) == "True" or bool(self["when"].value())

    def condition_lines(self) -> list[list[forms.BoundField]]:
        return [[self[f"{part}-{number}"] for part in Sentence._fields] for number in self._numbers]

    def _typed_sentences(self) -> list[Sentence]:
        return [
            Sentence(*(str(field.value() or "").strip() for field in line))
            for line in self.condition_lines()
        ]

    def after_button(self, button: str) -> "RuleForm":
        """The form as it was filled in, with a line added or removed, or in the other notation."""
        sentences, (verb, _, number) = self._typed_sentences(), button.partition(":")
        if verb == "add":
            changed = _line_values([*sentences, Sentence("", "const")])
        elif verb == "remove":
            changed = _line_values([one for at, one in enumerate(sentences) if str(at) != number])
        else:
            changed = self._in_other_notation()
        if not changed:
            return self
        kept = {name: self[name].value() for name in self.fields if "-" not in name}
        form = RuleForm(None, self.rule_name, {**kept, "when": "", "lines": 0, **changed})
        if verb == "add":
            form.condition_lines()[-1][0].field.widget.attrs["autofocus"] = True
        return form

    def _in_other_notation(self) -> dict[str, Any]:
        """Nothing, and an error on the form, if the condition cannot be carried over."""
        for name in [one for one in self.errors if one != "when" and "-" not in one]:
            del self.errors[name]
        if self.errors:
            return {}
        changed = _condition_values(self.cleaned_data["when"], as_json=not self.shows_json)
        if self.shows_json and changed["as_json"]:
            self.add_error("when", "Only JSON can say this condition.")
            return {}
        return changed

    def clean_sum(self) -> dict[str, float]:
        sums = {}
        for item in condition_words.items(self.cleaned_data["sum"]):
            name, _, most = item.rpartition(":")
            if not name.strip():
                raise forms.ValidationError("Give an argument and a number, as in amount: 500.")
            try:
                sums[name.strip()] = float(condition_words.number(most.strip()))
            except ValueError as error:
                raise forms.ValidationError(str(error)) from None
        return sums

    def clean(self) -> None:
        given = self.cleaned_data
        if not self.shows_json:
            given["when"] = self._built_condition()
        is_limited = given.get("effect") == "allow" and (given.get("count") or given.get("sum"))
        if is_limited and given.get("per_seconds", True) is None:
            self.add_error("per_seconds", "Say over what time, such as 1 day.")

    def _built_condition(self) -> dict[str, Any] | None:
        when: dict[str, Any] = {}
        for number, sentence in enumerate(self._typed_sentences()):
            if sentence.value and not sentence.argument:
                self.add_error(f"argument-{number}", "Name the argument.")
            elif sentence.argument and sentence.test in condition_words.TESTS:
                try:
                    condition_words.add_to(when, sentence)
                except ValueError as error:
                    self.add_error(f"value-{number}", str(error))
        return when or None

    def part(self) -> object:
        rule = config.current().rules_by_name.get(self.rule_name)
        return rule and rule.model_dump()

    def field_at(self, name: str) -> str:
        if name == "when" and not self.shows_json:
            return ""
        return "count" if name == "limit" else name

    def _rule(self) -> dict[str, Any]:
        given = self.cleaned_data
        rule = {name: given[name] for name in (*_PLAIN_FIELDS, "when") if given[name] != ""}
        saved = config.current().rules_by_name.get(self.rule_name)
        if saved and (words := condition_words.sentences(saved.when)):
            # Words may spell the same condition in other JSON, which is no change.
            rule["when"] = saved.when if words == self._typed_sentences() else rule["when"]
        if given["effect"] == "allow":
            rule["ignore"] = condition_words.items(given["ignore"])
            if given["per_seconds"]:
                rule["limit"] = {name: given[name] for name in ("per_seconds", "count", "sum")}
        return rule

    def _others_and_place(self, listed: list[Rule]) -> tuple[list[Rule], int]:
        others = [rule for rule in listed if rule.name != self.rule_name]
        places = (index for index, rule in enumerate(listed) if rule.name == self.rule_name)
        position = self.cleaned_data["position"]
        index = min(position - 1, len(others)) if position else next(places, len(others))
        return others, index

    def apply(self, draft: Draft, actor: str) -> None:
        others, index = self._others_and_place(draft["rules"])
        self.path = ("rules", index)
        if any(rule.name == self.cleaned_data["name"] for rule in others):
            raise InvalidField((*self.path, "name"), "Another rule has this name.")
        draft["rules"] = [*others[:index], self._rule(), *others[index:]]
        if self.rule_name:  # a save cannot tell a rename that comes with other changes
            renaming.move_budgets(self.rule_name, self.cleaned_data["name"])

    def remove(self, draft: Draft) -> None:
        draft["rules"] = [rule for rule in draft["rules"] if rule.name != self.rule_name]

    def trial(self) -> evidence.Trial | None:
        """What the rule, as it is filled in, would have done. Nothing is saved."""
        if not self.is_valid():
            return None
        try:
            rule = config_checks.parsed(Rule, self._rule())
        except Refusal as refusal:
            self._blame(refusal)
            return None
        others, index = self._others_and_place(config.current().rules)
        return evidence.try_rule(rule, others[:index])
