"""Stands in front of another MCP server, and makes each of its tool calls an action.

The gateway relays JSON-RPC and speaks no version of the protocol itself, so whatever a host and a
server agree on passes through. `gate` decides tool calls, for `stdio` and for the service alike.
"""
