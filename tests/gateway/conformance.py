"""Runs the MCP conformance suite directly and through each gateway, and prints what differs.

    python -m tests.gateway.conformance SUITE SERVER_URL [--node NODE]

It needs Node 22 or later. SUITE is dist/index.js in @modelcontextprotocol/conformance from npm.
SERVER_URL is a server with the suite's tools, on loopback: run `everything-server.ts` from
examples/servers/typescript in github.com/modelcontextprotocol/conformance.

Two kinds of check are expected to differ: those that call a tool which the server does not list,
since the gateway refuses such a call, and for stdio those about HTTP itself, which meet the bridge.
"""

import json
import re
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from urllib.parse import urlsplit

from tests.gateway import rig
from tests.support.programs import free_port, is_listening
from tests.support.server import Service


def passed_checks(options, url, *selection):
    """The scenario and id of each check that passed, and the error of each that did not."""
    passed, failed = set(), {}
    with tempfile.TemporaryDirectory() as folder:
        command = [options.node, options.suite, "server", "--url", url, "-o", folder, *selection]
        subprocess.run(command, capture_output=True, timeout=1800)
        for report in Path(folder).glob("*/checks.json"):
            scenario = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", report.parent.name)
            for check in json.loads(report.read_text()):
                if check["status"] == "SUCCESS":
                    passed.add((scenario, check["id"]))
                elif check["status"] != "INFO":
                    failed[scenario, check["id"]] = check.get("errorMessage", check["status"])
    return passed - failed.keys(), failed


def compare(options, label, url, direct, *selection):
    passed, failed = passed_checks(options, url, *selection)
    print(f"{label}: {len(direct & passed)} of the {len(direct)} checks that pass directly")
    for check in sorted(direct - passed):
        print(f"  {' '.join(check)}: {failed.get(check, 'not reached')[:200]}", flush=True)
    return bool(direct) and direct <= passed


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("url")
    parser.add_argument("--node", default="node")
    options = parser.parse_args()
    if not is_listening(urlsplit(options.url).port):
        parser.error("nothing listens at that URL")  # some checks pass against no server at all
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        service.serve()
        rules = [rig.rule("suite.*", "allow")]
        service.admin.configure(upstreams={"suite": {"url": options.url}}, rules=rules)
        # The suite sends no key, and speaks only HTTP.
        keyed = rig.node(rig.SERVERS / "with-key.js", f"{service.url}/mcp/suite", service.agent.key)
        variables = [f"ASKHUMAN_BASE_URL={service.url}", f"ASKHUMAN_API_KEY={service.agent.key}"]
        command = ["env", *variables, *rig.gateway_command("suite", "--url", options.url)]
        bridged = rig.node(rig.SERVERS / "over-http.js", *command)
        with rig.listening(keyed, free_port()) as url:
            direct, _ = passed_checks(options, options.url, "--suite", "all")
            is_same = compare(options, "hosted", url, direct, "--suite", "all")
        # The bridge to standard input knows only the protocol's revisions up to 2025.
        with rig.listening(bridged, free_port()) as url:
            selection = ("--requirements", "2025-11-25")
            direct, _ = passed_checks(options, options.url, *selection)
            is_same &= compare(options, "stdio", url, direct, *selection)
    sys.exit(0 if is_same else 1)


if __name__ == "__main__":
    main()
