"""An agent's text as HTML: escaped, with its hidden characters marked, and code highlighted."""

import re
import time
import unicodedata
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from django.utils.safestring import SafeString, mark_safe

from askhuman.text import visible
from inbox.pages.card import diffs

if TYPE_CHECKING:
    from pygments.lexer import Lexer

SPELLED_OUT = re.compile("\u27e8U\\+([0-9A-F]{4,5})\u27e9")
_SPELLED_OUT_RUN = re.compile(f"(?:{SPELLED_OUT.pattern})+")
_MARK = r'<mark class="hidden-character">\g<0></mark>'


# A lexer's patterns can take far more than linear time and cannot be interrupted, so only
# well-worn lexers are used, and only on code of ordinary shape.
_LEXERS = {
    *("Bash", "CSS", "Docker", "Go", "GraphQL", "HTML", "INI", "JSON", "JavaScript", "Python"),
    *("Rust", "SQL", "TOML", "Terraform", "TypeScript", "XML", "YAML"),
}
_MAX_LEXED_LENGTH = 8000
_MAX_LEXED_LINE = 400
_TOKEN_CLASSES = {
    "Comment": "comment",
    "Keyword": "keyword",
    "String": "string",
    "Number": "number",
    **dict.fromkeys(("Function", "Class", "Tag", "Attribute", "Builtin"), "name"),
}
_CHANGES = ("added", "removed")
_CARRIAGE_RETURN = '<mark class="hidden-character">\u27e8CR\u27e9</mark>'
_WORD = re.compile(r"[^\W\d_]\S*")
_ADDRESS = re.compile(r"[/@]")
_CODE_SIGN = re.compile(r"[|<>;&=$\"'`/\\{}]")
_DIRECTION_SAMPLE = 2000


def text(raw: str) -> SafeString:
    return mark_safe(_SPELLED_OUT_RUN.sub(_MARK, escape(visible(raw))))


def direction(raw: str) -> str:
    """The direction of most of its words. `dir="auto"` goes by the first letter alone."""
    if raw.isascii():
        return "ltr"
    words = [word for word in _WORD.findall(raw[:_DIRECTION_SAMPLE]) if not _ADDRESS.search(word)]
    leftward = [unicodedata.bidirectional(word[0]) in ("R", "AL") for word in words]
    lead = leftward.count(True) - leftward.count(False)
    return "rtl" if lead > 0 or (lead == 0 and any(leftward[:1])) else "ltr"


def direction_of_value(raw: str) -> str:
    """A command reads from the left, whatever language the text inside it is in."""
    return "ltr" if _CODE_SIGN.search(raw) else direction(raw)


def code_block(code: str, language: str = "", deadline: float = 0) -> SafeString:
    """Lexing stops at `deadline`, in this thread's CPU time. The code is shown whole regardless."""
    code = visible(code)
    if language in ("diff", "patch") or (not language and diffs.looks_like_diff(code)):
        return mark_safe(f'<pre class="diff"><code>{_diff(code)}</code></pre>')
    code = code.replace("\r\n", "\n").removesuffix("\n")
    side = ' dir="rtl"' if not language and direction_of_value(code) == "rtl" else ""
    return mark_safe(f"<pre{side}><code>{_highlighted(code, language, deadline)}</code></pre>")


def _diff(code: str) -> str:
    lines = code.removesuffix("\n").split("\n")
    rows = list(zip(diffs.kinds_of(lines), lines, strict=True))
    # Where every changed line ends alike, its ending is not the change.
    ends_differ = len({line.endswith("\r") for kind, line in rows if kind in _CHANGES}) > 1
    drawn = []
    for kind, line in rows:
        html = _changed_line(line, ends_differ) if kind in _CHANGES else text(line.rstrip("\r"))
        drawn.append(f'<span class="{kind}">{html}\n</span>')
    return "".join(drawn)


def _changed_line(line: str, shows_ending: bool) -> str:
    """With the spaces at its end marked, since they may be all that changed."""
    content = line.removesuffix("\r")
    words = content.rstrip()
    spaces = (
        f'<span class="trailing">{text(content[len(words) :])}</span>' if words != content else ""
    )
    return text(words) + spaces + (_CARRIAGE_RETURN if shows_ending and content != line else "")


@cache
def _lexer_names() -> dict[str, str]:
    from pygments.lexers import get_all_lexers

    known = get_all_lexers(plugins=False)
    return {
        alias: aliases[0] for name, aliases, *_ in known if name in _LEXERS for alias in aliases
    }


@cache
def _lexer(name: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name, stripnl=False, ensurenl=False)


def _highlighted(code: str, language: str, deadline: float) -> str:
    is_ordinary = (
        len(code) <= _MAX_LEXED_LENGTH
        and max(map(len, code.split("\n"))) <= _MAX_LEXED_LINE
        and not SPELLED_OUT.search(code)  # a lexer would split the marks
    )
    name = language and is_ordinary and _lexer_names().get(language)
    if not name or time.thread_time() > deadline:
        return text(code)
    parts, shown = [], []
    for token_type, value in _lexer(name).get_tokens(code):
        if time.thread_time() > deadline:
            break
        kind = next((_TOKEN_CLASSES[part] for part in token_type if part in _TOKEN_CLASSES), None)
        parts.append(f'<span class="{kind}">{escape(value)}</span>' if kind else escape(value))
        shown.append(value)
    return "".join(parts) if "".join(shown) == code else text(code)
