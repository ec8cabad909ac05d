"""Each integration runs from the light client and its extra, with no server installed."""

import subprocess

import pytest

from tests.agents.test_examples import EXPECTED, FOLDER
from tests.packaging.test_installs import install, run
from tests.support.server import ROOT, clean_environment

EXAMPLES = {
    "": ["any_model.py", "claude_code_prompt.sh"],
    "[langchain]": ["langchain_refund.py", "langgraph_deploy.py"],
    "[mcp]": ["mcp_host.py"],
    "[openai-agents]": ["openai_agents_refund.py"],
    "[pydantic-ai]": ["pydantic_ai_refund.py"],
}


@pytest.mark.slow
@pytest.mark.parametrize("extra", EXAMPLES)
def test_the_examples_run(extra, variables, person, start, tmp_path):
    programs = install(tmp_path, f"askhuman-client{extra} @ {(ROOT / 'clients/python').as_uri()}")
    assert not list(programs.parent.glob("lib/*/site-packages/django"))
    environment = clean_environment(**variables, OPENAI_AGENTS_DISABLE_TRACING="1")
    environment["PATH"] = f"{programs}:{environment['PATH']}"
    for name in EXAMPLES[extra]:
        reply, printed = EXPECTED[name]
        runner = programs / "python" if name.endswith(".py") else "sh"
        done = start(run, runner, FOLDER / name, cwd=tmp_path, env=environment)
        person.answers(**reply)
        assert printed in done()
    if not extra:
        with_no_service = subprocess.run(
            [programs / "askhuman", "ask", "Ready?"],
            cwd=tmp_path,
            env=clean_environment(),
            capture_output=True,
            text=True,
        )
        assert "uninstall askhuman-client and install askhuman" in with_no_service.stderr
