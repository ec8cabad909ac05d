"""Tells what each line of a diff is."""

import re
from collections.abc import Iterator
from typing import Literal

Kind = Literal["place", "added", "removed", "same"]

_HEADER = re.compile(r"\A@@ -\d|\A--- .*\n\+\+\+ |^diff --git |^--- .*\n\+\+\+ .*\n@@ ", re.M)
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_COMMIT = re.compile(r"(?:From|commit) [0-9a-f]{7,64}\b")
_SIGNS: dict[str, Kind] = {"+": "added", "-": "removed"}


def looks_like_diff(text: str) -> bool:
    return _HEADER.search(text) is not None


def kinds_of(lines: list[str]) -> Iterator[Kind]:
    """A hunk's line counts only settle doubts, since models that write diffs often miscount."""
    # A commit message has bullets and a `---` that are no changes.
    in_message = not lines[0].startswith(("+", "-", " ")) and looks_like_diff("\n".join(lines))
    old = new = 0  # how many more lines the hunk says it has
    in_hunk = False
    header_ends = -1
    for index, line in enumerate(lines):
        if _names_files(lines[index : index + 3], in_hunk, old, new):
            header_ends = index + 1
        if index <= header_ends or line.startswith(("diff ", "@@")):
            counts = _HUNK.match(line)
            old, new = (int(count or 1) for count in counts.groups()) if counts else (0, 0)
            in_message, in_hunk = False, line.startswith("@@")
            yield "place"
        elif _COMMIT.match(line):
            in_message, in_hunk = True, False
            yield "place"
        elif in_message or (
            in_hunk and old == new == 0 and _is_signature(lines[index : index + 2])
        ):
            yield "same"
        else:
            if old and not line.startswith(("+", "\\")):
                old -= 1
            if new and not line.startswith(("-", "\\")):
                new -= 1
            yield _SIGNS.get(line[:1], "same")


def _names_files(lines: list[str], in_hunk: bool, old: int, new: int) -> bool:
    """Within a hunk, `--- x` may also be the removed line `-- x`."""
    first, second, third = [*lines, "", ""][:3]
    if not (first.startswith("--- ") and second.startswith("+++ ")):
        return False
    return not in_hunk or (third.startswith("@@") and (old, new) != (1, 1))


def _is_signature(lines: list[str]) -> bool:
    """`git format-patch` ends with `-- ` and its version."""
    return lines[0].rstrip("\r") == "-- " and re.match(r"\d+\.\d", lines[-1]) is not None
