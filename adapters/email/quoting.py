"""Finds what a person wrote, among what their mail program quoted and added.

It goes by the shape of a quotation and by what our own mail says, so it works in any language.
"""

import re
from html.parser import HTMLParser
from itertools import dropwhile, groupby, takewhile

# The first line of every mail that takes replies.
OPENING = "You can answer by replying to this email."

_FIELD = re.compile(r"\*?[^\W\d][\w -]{0,24}\*?\s?[:\uff1a]")  # such as "From:" or "*De :*"
_RULE = re.compile(r"[_-]{8,}|-{2,}[^-]{3,60}-{2,}")
_TIME = re.compile(r"\d[:.h]\d\d")
_SIGNATURE = re.compile(
    r"--$|(sent from|get outlook for|envoyé de(puis)?|enviado (desde|do)|inviato da|verstuurd vanaf"
    r"|verzonden vanaf|skickat från|sendt fra|wysłane z|отправлено) .{0,30}"
    r"(iphone|ipad|android|ios|outlook|galaxy|mail|phone)\b.{0,12}(<http\S+>)?$"
    r"|sent with \[?proton mail\b.{0,60}$"
    r"|von meinem .{3,30} gesendet\.?$|(iphone|ipad)から送信$|发自我的.{3,12}$",
    re.IGNORECASE,
)
_FORWARD = re.compile(r"-+ ?forwarded message ?-+|begin forwarded message:", re.IGNORECASE)
# What a company's gateway puts above mail from outside.
_BANNER = re.compile(
    r"\W*((caution|warning|external|attention)\b.{0,30}this (e-?mail|message) .{0,20}"
    r"from (outside|an external).{0,100}\b(click|links)\b|you don['\u2019]t often get email from )",
    re.IGNORECASE,
)
_DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c"
_REPLY_LINK = re.compile(r"(/|%2F)(r|sign-in)(/|%2F)[\w-]{30}", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\ufffc\0"))
_BLOCKS = {"p", "div", "tr", "li", "blockquote", "pre", "table", "hr", "h1", "h2", "h3", "h4"}
_UNSEEN = {"style", "script", "title"}


class Interleaved(Exception):
    """The only new text is between quoted lines, where it may be a quoted line that wrapped."""


class Forwarded(Exception):
    """Our mail is passed on below the text, and not replied to."""


def new_text(body: str, *, our_address: str, our_subject: str) -> str:
    lines = [line.rstrip() for line in body.translate(_INVISIBLE).split("\n")]
    lines = list(dropwhile(lambda line: not line or _BANNER.match(line), lines))
    spaced = [" ".join(line.split()) for line in lines]
    above_ours = takewhile(lambda line: OPENING not in line, spaced)
    if any(_FORWARD.fullmatch(line.lstrip("> ")) for line in above_ours):
        raise Forwarded
    kept = lines[: _start_of_original(spaced, our_address, our_subject)]
    runs = [(is_quoted, list(run)) for is_quoted, run in groupby(kept, _is_quoted)]
    written = {
        index: text
        for index, (is_quoted, run) in enumerate(runs)
        if not is_quoted and (text := _own_words(run, before_quote=index < len(runs) - 1))
    }
    is_at_the_bottom = list(written) == [len(runs) - 1] and len(kept) == len(lines)
    if written and 0 not in written and not is_at_the_bottom:
        raise Interleaved
    # An agent must never be handed a link that answers.
    return re.sub(r"\S+", _unless_link, "\n\n".join(written.values()))


def _unless_link(word: re.Match[str]) -> str:
    return "[link removed]" if _REPLY_LINK.search(word[0]) else word[0]


def _is_quoted(line: str) -> bool:
    return line.lstrip().startswith(">")


def _start_of_original(lines: list[str], address: str, subject: str) -> int:
    """Outlook and others put the original below a block of its headers, and mark no line of it."""
    for index, line in enumerate(lines):
        is_header = _FIELD.match(line) and not line.endswith(":")
        follows = _FIELD.match(lines[index + 1]) if index + 1 < len(lines) else None
        if is_header and follows and address in line.lower():
            return _above_rule(lines, index)
        if is_header and subject and subject in line:
            return _above_rule(lines, _above_headers(lines, index))
        if OPENING in line and not _is_quoted(line):
            end = _above_blanks(lines, index)
            start = _above_headers(lines, end)
            if end - start < 3:
                start = end - _attribution_length(lines[:end])
            return _above_rule(lines, start)
    return len(lines)


def _above_blanks(lines: list[str], index: int) -> int:
    while index and not lines[index - 1].strip():
        index -= 1
    return index


def _above_headers(lines: list[str], index: int) -> int:
    while index and _FIELD.match(lines[index - 1]):
        index -= 1
    return index


def _above_rule(lines: list[str], index: int) -> int:
    index = _above_blanks(lines, index)
    return index - 1 if index and _RULE.fullmatch(lines[index - 1]) else index


def _attribution_length(lines: list[str]) -> int:
    """How many of the last lines say who wrote the quotation, and when. Gmail wraps them."""
    last = lines[-1].strip().rstrip(_DIRECTION_MARKS) if lines else ""
    if not last.endswith((":", "\uff1a")):
        return 0
    if _TIME.search(last):
        return 1
    before = lines[-2] if len(lines) > 1 else ""
    if _TIME.search(before) and "<" in before + last and len(before + last) > 60:
        return 2
    return 1 if "@" in last else 0


def _own_words(lines: list[str], *, before_quote: bool) -> str:
    if before_quote:
        lines = lines[: _above_blanks(lines, len(lines))]
        lines = lines[: len(lines) - _attribution_length(lines)]
    for index, line in enumerate(lines):
        if _SIGNATURE.match(line.strip()):
            # What follows a phone's one line is the person's own again.
            rest = [] if line.strip() == "--" else lines[index + 1 :]
            lines = lines[:index] + rest
            break
    return "\n".join(lines).strip()


def text_of_html(html: str) -> str:
    """With `>` before each quoted line, as a mail program would write it."""
    reader = _Reader()
    reader.feed(html)
    reader.close()
    reader.end_line()
    return "\n".join(reader.lines)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._line = ""
        self._quotes = 0
        self._is_unseen = False
        self._keeps_breaks = False

    def end_line(self, *, even_if_empty: bool = False) -> None:
        text, self._line = " ".join(self._line.split()), ""
        if text or even_if_empty:
            self.lines.append(f"> {text}" if self._quotes else text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "br" or tag in _BLOCKS:
            self.end_line(even_if_empty=tag in ("br", "hr"))
        if tag == "blockquote":
            self._quotes += 1
        self._is_unseen = tag in _UNSEEN
        self._keeps_breaks |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            # Outlook writes an empty line as a paragraph of one no-break space.
            self.end_line(even_if_empty="\xa0" in self._line)
        if tag == "blockquote":
            self._quotes = max(self._quotes - 1, 0)
        self._is_unseen = False
        self._keeps_breaks &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if self._is_unseen:
            return
        first, *others = data.split("\n") if self._keeps_breaks else [data]
        self._line += first
        for line in others:
            self.end_line(even_if_empty=True)
            self._line = line
