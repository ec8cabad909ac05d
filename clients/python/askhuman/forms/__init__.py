"""Turns a JSON Schema into a tree of fields, and what a person types into typed values.

The web page, the terminal and the check on a new request share it. It checks types and
decimals; the server holds the finished value to the whole schema.
"""

from askhuman.forms.arguments import for_arguments, shaped_by
from askhuman.forms.fields import ABSENT, Field, fits, index_of
from askhuman.forms.from_pydantic import SchemaWithLimits
from askhuman.forms.limits import expected_form, limits_of, unexplained_pattern
from askhuman.forms.schemas import Undrawable, pointed_at, read
from askhuman.forms.typed_text import Unreadable, blank, parse, text_of

__all__ = [
    "ABSENT",
    "Field",
    "SchemaWithLimits",
    "Undrawable",
    "Unreadable",
    "blank",
    "expected_form",
    "fits",
    "for_arguments",
    "index_of",
    "limits_of",
    "parse",
    "pointed_at",
    "read",
    "shaped_by",
    "text_of",
    "unexplained_pattern",
]
