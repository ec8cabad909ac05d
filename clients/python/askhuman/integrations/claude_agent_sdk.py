"""The Claude Agent SDK: a hook that has a person decide tool calls."""

import asyncio
from typing import Any, Unpack

from claude_agent_sdk import HookMatcher

from askhuman import wire
from askhuman.client import Client
from askhuman.hooks import hosts
from askhuman.integrations import approving
from askhuman.integrations.coding_agents import ToolCall
from askhuman.operations.calls import CommonFields
from askhuman.tools.results import WORDING
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import Request

_SPARE_SECONDS = 60  # so that the request ends before the SDK gives up on the hook
_LONGEST_SECONDS = 20 * 86400  # a longer time-out overflows the timers of the SDK's program


def approval_hook(client: Client, tools: str = "*", **fields: Unpack[CommonFields]) -> HookMatcher:
    """For `hooks={"PreToolUse": [...]}`. `tools` is a pattern, such as `Bash|mcp__shop__.*`.

    Unlike `can_use_tool`, this also sees the tools that are already allowed.
    """
    approving.check_fields(fields)
    seconds = min(fields.get("timeout_seconds", 86400) or wire.YEAR_SECONDS, _LONGEST_SECONDS)
    fields["timeout_seconds"] = seconds

    async def hook(hook_input: Any, *_: object) -> Any:
        try:
            steps = _decide(client.session, ToolCall(hosts.CLAUDE_CODE, hook_input), fields)
            async with asyncio.timeout(seconds + _SPARE_SECONDS / 2):
                return await client.session.run_async(steps)
        except TimeoutError:
            message = WORDING["expired"]
        except Exception as error:
            message = approving.failure_message(error)
        return hosts.denial(hosts.CLAUDE_CODE, hook_input.get("hook_event_name"), message)

    return HookMatcher(tools, [hook], timeout=seconds + _SPARE_SECONDS, on_failure="block")


def _decide(session: Session, call: ToolCall, fields: CommonFields) -> Steps[hosts.Output]:
    given = {"conversation": call.conversation, **fields}
    questions = [approving.with_fields(one, given) for one in call.questions("the agent")]
    ended = []
    for outcome in (yield from approving.ask_all(session, questions)):
        if not isinstance(outcome, Request):
            return call.denial(approving.message_of(outcome))
        ended.append(outcome)
    output, redemption = call.conclude(ended)
    refusal = redemption and (yield from approving.refusal(session, ended[0]))
    return call.denial(refusal) if refusal else output
