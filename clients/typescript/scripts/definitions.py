"""Prints, as JSON, what the TypeScript client takes from the server and the Python package."""

import json
from typing import get_args

import django

from askhuman import wire
from askhuman.operations import corrections
from askhuman.tools import definitions, intents, results

django.setup()

from inbox.api.root import api  # noqa: E402

formats = get_args(definitions.Format)
tools = definitions.TOOLS
constants = {
    "DEFINITIONS": {format: definitions.tool_definitions(format) for format in formats},
    "WAITING_DESCRIPTION": definitions.tool_definitions(wait=True)[0]["description"],
    "SCHEMAS": {name: tool["schema"] for name, tool in tools.items()},
    "ASK_SECONDS": definitions.ASK_SECONDS,
    "WAIT_SECONDS": definitions.WAIT_SECONDS,
    "WORDING": results.WORDING,
    "RESPONSE_FIELDS": results.RESPONSE_FIELDS,
    "LABEL_KEYS": intents.LABEL_KEYS,
    "OPTIONS_ADVICE": intents.OPTIONS_ADVICE,
    "CORRECTIONS": {
        **{
            name: value
            for name, value in vars(corrections).items()
            if name[0] != "_" and name.isupper()
        },
        "QUESTION_FIELDS": list(wire.QuestionFields.model_fields),
    },
}
limits = {"MAX_DEPTH": wire.MAX_DEPTH, "MAX_ATTACHMENT_BYTES": wire.MAX_ATTACHMENT_BYTES}
print(json.dumps({"openapi": api.get_openapi_schema(), "tools": constants, "limits": limits}))
