import os
import random
import subprocess
from contextlib import suppress

import pytest
from pydantic import ValidationError

from inbox.services.configuration.config_schema import Rule
from inbox.services.configuration.policy import shell
from tests.core.test_rules import decide, rule
from tests.support.programs import find_program

ALLOWED = [rule("allow", {"command": {"shell": ["npm test", "git log *", "wc -l"]}})]


@pytest.mark.parametrize(
    "line",
    [
        "npm test",
        " 'npm'  \"te\"st \n",
        "npm test 2>&1 | wc -l",
        "(npm test && git log) || git log -3 -- *.py; npm test >/dev/null",
        'git log --grep "a; b" "$(npm test)" $HOME `npm test`',
    ],
)
def test_a_line_of_allowed_commands_is_allowed(line):
    assert decide(ALLOWED, {"command": line}).effect == "allow"


@pytest.mark.parametrize(
    "line",
    [
        *(f"npm test{joiner}rm -r ." for joiner in (";", " && ", "||", "|", " & ", "\n", "\r")),
        *("git log $(rm x)", 'git log "`rm x`"', "git log <(rm x)", "git log ${x:-$(rm x)}"),
        *("npm test > package.json", "npm test < secrets", "npm test 2>&1 --watch", "npm test &"),
        *("NODE_OPTIONS=x npm test", "npm test --watch", "npm $X", "./npm test", "npm te\\\nst"),
        *("git log $((a[$(rm x)]))", "npm() { rm x; }; npm test", "npm test 'open", ""),
    ],
)
def test_anything_more_is_asked_about(line):
    assert decide(ALLOWED, {"command": line}).effect == "ask"


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        ("ls && /bin/rm -r .", "deny"),
        ("echo $(rm x)", "deny"),
        ("$PROGRAM x", "ask"),
        ("r\\m x", "ask"),
        ("echo rm", "allow"),
    ],
)
def test_one_command_is_enough_for_a_denial(line, effect):
    listed = [rule("deny", {"command": {"shell": ["rm *"]}}), rule("allow")]

    assert decide(listed, {"command": line}).effect == effect


@pytest.mark.parametrize("patterns", ["ls", [], ["*"], ["ls *.py"], ["ls && rm"], ["ls 'open"]])
def test_a_list_that_cannot_mean_what_it_says_is_refused(patterns):
    with pytest.raises(ValidationError):
        Rule(name="r", **rule("allow", {"command": {"shell": patterns}}))


PIECES = [
    *(
        "ok",
        " ok",
        " ok ",
        "bad",
        " bad",
        " ",
        " ",
        "\n",
        "\t",
        ";",
        "&&",
        "||",
        "|",
        "&",
        "#",
        "=",
    ),
    *("'", '"', "`", "$(", "(", ")", "<(", "$", "$x", "${x}", "\\", "!", "{", "}", ">", "2>&1"),
    *("'bad'", '"$(ok)"', "`ok`", "$(ok)", "$'", ">/dev/null", "-", "1", "*", "[", "]"),
]


def test_bash_runs_nothing_but_what_was_allowed(tmp_path):
    """Bash finds no program here, and notes each one that it looks for."""
    chance, lines = random.Random(1), set()
    for _ in range(int(os.environ.get("SHELL_LINES", 10_000))):
        line = "ok " + "".join(chance.choices(PIECES, k=chance.randint(1, 8)))
        with suppress(shell.Unclear):
            if all(shell.fits(command, "ok *") for command in shell.commands_in(line)):
                lines.add(line)
    script = """command_not_found_handle() { [[ $1 == ok ]] || printf '%q\\n' "$line" >&3; }
        PATH=/nowhere; exec 3>&1
        while IFS= read -r -d '' line; do eval "$line" >/dev/null 2>&1 </dev/null; done"""

    ran = subprocess.run(
        [find_program("bash"), "-c", script],
        input="".join(f"{line}\0" for line in sorted(lines)),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert sum("bad" in line for line in lines) > 50
    assert (ran.stdout, list(tmp_path.iterdir())) == ("", [])
