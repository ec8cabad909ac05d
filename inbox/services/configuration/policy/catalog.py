"""Turns a Teal Agents plugin catalog into rules."""

import glob
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

from pydantic import BaseModel, StringConstraints, model_validator

from inbox.services.common.errors import validated
from inbox.services.configuration.config_schema import Cost, Rule, Sensitivity, refuse_repeats

PREFIX = "catalog:"


class _Governance(BaseModel):
    requires_hitl: bool = True  # only a tool that says so runs unasked
    cost: Cost
    data_sensitivity: Sensitivity

    @model_validator(mode="before")
    @classmethod
    def _refuse_misspelling(cls, given: Any) -> Any:
        """Unknown fields are ignored, as Teal does, but not one that was meant to be this one."""
        if isinstance(given, dict) and "requires_hitl" not in given:
            for name in given:
                if "hitl" in name.lower():
                    raise ValueError(f"{name!r} is unknown; write requires_hitl")
        return given


class _Tool(BaseModel):
    tool_id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    governance: _Governance


class _Plugin(BaseModel):
    tools: list[_Tool]


class Catalog(BaseModel):
    plugins: list[_Plugin]

    @property
    def tools(self) -> list[_Tool]:
        return [tool for plugin in self.plugins for tool in plugin.tools]

    @model_validator(mode="after")
    def _lists_each_tool_once(self) -> Self:
        refuse_repeats("The catalog", (tool.tool_id for tool in self.tools))
        return self


def merged(catalog: Catalog, existing: list[Rule]) -> list[Rule]:
    """The admins' own rules, which so come first, then one for each tool.

    Rules from an earlier catalog are replaced. A route or a denial that was added to one is kept.
    """
    earlier = {rule.name: rule for rule in existing if rule.name.startswith(PREFIX)}
    own = [rule for rule in existing if rule.name not in earlier]
    return own + [_rule(tool, earlier.get(PREFIX + tool.tool_id)) for tool in catalog.tools]


def _rule(tool: _Tool, earlier: Rule | None) -> Rule:
    fields = {
        "name": PREFIX + tool.tool_id,
        "action": glob.escape(tool.tool_id),
        "effect": "ask" if tool.governance.requires_hitl else "allow",
        **tool.governance.model_dump(exclude={"requires_hitl"}),
        "route": earlier and earlier.route,
    }
    if earlier and earlier.effect == "deny":
        fields["effect"] = "deny"
    return validated(Rule, fields, ["tools", tool.tool_id])


def unasked(catalog: Catalog, all_rules: list[Rule]) -> Iterator[tuple[str, Rule]]:
    """Each tool that some call could run with nobody asked, and the rule that would allow it."""
    own = [rule for rule in all_rules if not rule.name.startswith(PREFIX)]
    by_name = {rule.name: rule for rule in all_rules}
    for tool in catalog.tools:
        covering = [rule for rule in own if fnmatchcase(tool.tool_id, rule.action)]
        for rule in [*covering, by_name[PREFIX + tool.tool_id]]:
            if rule.effect == "allow":
                yield tool.tool_id, rule
            if rule.effect == "allow" or (rule.when is None and rule.agent is None):
                break
