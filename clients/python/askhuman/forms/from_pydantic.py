"""Keeps the limits that Pydantic checks, but leaves out of its JSON Schemas."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_jsonable_python

from askhuman.forms import decimals, moments

_BOUNDS = {
    "ge": "formatMinimum",
    "gt": "formatExclusiveMinimum",
    "le": "formatMaximum",
    "lt": "formatExclusiveMaximum",
}


class SchemaWithLimits(GenerateJsonSchema):
    """Use it as `Model.model_json_schema(schema_generator=SchemaWithLimits)`."""

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        described = super().decimal_schema(schema)
        text = described.get("anyOf", [described])[-1]
        text["format"] = "decimal"
        if (places := schema.get("decimal_places")) is not None:
            text[decimals.PLACES] = places
        if (digits := schema.get("max_digits")) is not None:
            text[decimals.DIGITS] = digits
        return described

    def union_schema(self, schema: core_schema.UnionSchema) -> JsonSchemaValue:
        described = super().union_schema(schema)
        branches = described.get("anyOf", [])
        if {"type": "string"} in branches and any(one.get("type") == "number" for one in branches):
            # It limits nothing, and tells `float | str` from a Decimal.
            branches[branches.index({"type": "string"})] = {"type": "string", "minLength": 0}
        return described

    def date_schema(self, schema: core_schema.DateSchema) -> JsonSchemaValue:
        return super().date_schema(schema) | _limits_of_moment(schema)

    def time_schema(self, schema: core_schema.TimeSchema) -> JsonSchemaValue:
        return super().time_schema(schema) | _limits_of_moment(schema)

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        return super().datetime_schema(schema) | _limits_of_moment(schema)

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        described, members = super().enum_schema(schema), schema["members"]
        if not all(isinstance(member.value, str) for member in members):
            described["x-enum-varnames"] = [member.name for member in members]
        return described


def _limits_of_moment(schema: Mapping[str, Any]) -> JsonSchemaValue:
    limits = {
        keyword: to_jsonable_python(schema[name])
        for name, keyword in _BOUNDS.items()
        if schema.get(name) is not None
    }
    if schema.get("tz_constraint") is not None:
        limits[moments.HAS_ZONE] = schema["tz_constraint"] != "naive"
    if schema.get("now_op"):
        limits[moments.WHEN] = schema["now_op"]
    return limits
