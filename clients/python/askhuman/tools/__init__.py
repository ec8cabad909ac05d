"""Tools that let any model ask a person."""

from typing import TYPE_CHECKING, Unpack

from askhuman.client import Client
from askhuman.operations.calls import CommonFields
from askhuman.tools.definitions import tool_definitions
from askhuman.tools.handling import handle_tool

if TYPE_CHECKING:
    from agents import FunctionTool
    from langchain_core.tools import BaseTool

__all__ = ["as_langchain_tools", "as_openai_tools", "handle_tool", "tool_definitions"]


def as_openai_tools(
    client: Client, *, wait: bool = False, **fields: Unpack[CommonFields]
) -> "list[FunctionTool]":
    """The tools for the OpenAI Agents SDK. `wait` and `fields` are as for `handle_tool`."""
    from askhuman.integrations.openai_agents import tools

    return tools(client, wait, fields)


def as_langchain_tools(
    client: Client, *, wait: bool = False, **fields: Unpack[CommonFields]
) -> "list[BaseTool]":
    """The tools for LangChain and LangGraph. `wait` and `fields` are as for `handle_tool`."""
    from askhuman.integrations.langchain import tools

    return tools(client, wait, fields)
