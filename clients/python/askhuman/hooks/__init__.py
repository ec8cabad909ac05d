"""The hook command of coding agents. It runs before every tool call, so it loads little."""
