"""Shows a coding agent's tool call as the agent would: an edit as a diff, a plan as prose."""

import difflib
import re

from askhuman.integrations.approving import as_code
from askhuman.wire import JsonObject

_MAX_CHARACTERS = 100_000  # past this, the arguments alone are shown
_MAX_LINES = 2000  # difflib's time can grow with the square of the lines
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def context_of(tool: str, tool_input: JsonObject, folder: str) -> str:
    parts = []
    if tool == "ExitPlanMode" and isinstance(tool_input.get("plan"), str):
        parts = [tool_input["plan"]]
    elif tool == "apply_patch" and isinstance(tool_input.get("command"), str):
        parts = [fenced(tool_input["command"], "diff")]
    elif tool in ("Edit", "MultiEdit", "replace"):
        edits = tool_input.get("edits", [tool_input])
        path = " ".join(str(tool_input.get("file_path", "")).splitlines())
        parts = [_change(path, one) for one in edits] if isinstance(edits, list) else []
    if sum(map(len, parts)) > _MAX_CHARACTERS:
        parts = []
    # First, so that nothing in a plan can hide it.
    place = folder and f"Working directory:\n\n{as_code(folder)}"
    return "\n\n".join(filter(None, [place, *parts]))


def _change(path: str, edit: object) -> str:
    if not isinstance(edit, dict):
        return ""
    old, new = edit.get("old_string"), edit.get("new_string")
    if not isinstance(old, str) or not isinstance(new, str) or old == new:
        return ""
    before, after = _LINE.findall(old), _LINE.findall(new)
    if len(before) + len(after) > _MAX_LINES:
        return ""
    # Both are pieces of a file, so a missing last line end matters only if the other has one.
    ending = (
        "\n" if old.endswith("\n") == new.endswith("\n") else "\n\\ No newline at end of file\n"
    )
    lines = difflib.unified_diff(before, after, path, path)
    diff = "".join(line if line.endswith("\n") else line + ending for line in lines)
    is_everywhere = edit.get("replace_all") or edit.get("allow_multiple")
    scope = "Every occurrence is replaced:\n\n" if is_everywhere else ""
    return scope + fenced(diff.removesuffix("\n"), "diff")
