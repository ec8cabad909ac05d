"""Countries where one phone has two numbers, and a reply may come from the one not written to."""

import re

# The start of a number, what only its longer form has, and the rest.
_TWO_FORMS = [
    (r"\+52", "1", r"\d{10}"),  # Mexico
    (r"\+54", "9", r"\d{10}"),  # Argentina
    (r"\+55\d\d", "9", r"[6-9]\d{7}"),  # Brazil
    (r"\+225", "01", r"\d[0-3]\d{6}"),  # Ivory Coast, by carrier
    (r"\+225", "05", r"\d[4-6]\d{6}"),
    (r"\+225", "07", r"\d[7-9]\d{6}"),
    (r"\+229", "01", r"\d{8}"),  # Benin
    (r"\+237", "6", r"[5-9]\d{7}"),  # Cameroon
]


def other_form(number: str) -> str | None:
    for start, extra, rest in _TWO_FORMS:
        if found := re.fullmatch(f"({start})({extra})?({rest})", number):
            return found[1] + ("" if found[2] else extra) + found[3]
    return None
