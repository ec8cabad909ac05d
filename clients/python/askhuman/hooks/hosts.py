"""How each coding agent is set up, and what it reads from a hook."""

from typing import Any, NamedTuple

Output = dict[str, Any]

# Gemini CLI has no event for "would prompt", so the default is each tool that does more than read.
_ALL_BUT_READING = (
    "^(?!(read_file|read_many_files|list_directory|glob|grep_search|write_todos|update_topic"
    "|ask_user)$)"
)


class Host(NamedTuple):
    name: str
    title: str
    before_tool: str  # the event before every call, where a person may edit it
    on_prompt: str | None  # the event in place of the host's own prompt


CLAUDE_CODE = Host("claude-code", "Claude Code", "PreToolUse", "PermissionRequest")
CODEX = Host("codex", "Codex", "PreToolUse", "PermissionRequest")
GEMINI = Host("gemini", "Gemini CLI", "BeforeTool", None)
HOSTS = {host.name: host for host in (CLAUDE_CODE, CODEX, GEMINI)}


def settings(host: Host, command: str, before: str | None, timeout: int) -> Output:
    """Each host runs the tool when its hook merely fails, unless it is told otherwise."""
    if host is GEMINI:
        blocking = f"{command} || {{ echo 'The AskHuman hook failed.' >&2; exit 2; }}"
        hook = {"type": "command", "command": blocking, "timeout": timeout * 1000}
        event, matcher = host.before_tool, before or _ALL_BUT_READING
    else:
        hook = {"type": "command", "command": command, "timeout": timeout, "onFailure": "block"}
        event, matcher = (host.before_tool, before) if before else ("PermissionRequest", "*")
    return {"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}}


def denial(host: Host, event: object, message: str) -> Output:
    if host is GEMINI:
        return {"decision": "deny", "reason": message}
    if event == host.on_prompt:
        return _specific(event, decision={"behavior": "deny", "message": message})
    return _specific(host.before_tool, permissionDecision="deny", permissionDecisionReason=message)


def permission(host: Host, event: str, tool_input: dict[str, Any], edit_notice: str = "") -> Output:
    """`edit_notice` tells the model that a person changed `tool_input`."""
    if host is GEMINI:
        edit = _specific(event, tool_input=tool_input) if edit_notice else {}
        return {"decision": "allow", **edit}
    if event == host.on_prompt:
        # A Claude Code tool that needs a person, such as ExitPlanMode, must get its input back.
        returned = {"updatedInput": tool_input} if host is CLAUDE_CODE else {}
        return _specific(event, decision={"behavior": "allow", **returned})
    if host is CODEX and not edit_notice:
        return {}  # it takes "allow" only with a new input
    told = {"additionalContext": edit_notice} if edit_notice else {}
    return _specific(event, permissionDecision="allow", updatedInput=tool_input, **told)


def _specific(event: object, **fields: object) -> Output:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
