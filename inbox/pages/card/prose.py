"""An agent's Markdown as HTML that runs nothing, loads nothing and leaves nothing out."""

import re
import time
from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from typing import Any
from urllib.parse import unquote, urlsplit

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline, linkify
from markdown_it.token import Token

from askhuman.text import visible
from inbox.pages.card import markup

_PARSE_SECONDS = 0.6
_HIGHLIGHT_SECONDS = 0.4
_MAX_NESTING = 40
_MAX_SHOWN_URL = 80
_LINE_END = re.compile(r"\r?\n")
# What follows an address without a space, and so may be more of it.
_MORE_ADDRESS = re.compile(r"[!-~\u27e8]{0,20}?[A-Za-z0-9]")
_TAGS = {
    *("a", "blockquote", "br", "code", "div", "em", "h2", "h3", "h4", "h5", "h6", "hr", "li"),
    *("mark", "ol", "p", "pre", "s", "span", "strong", "table", "tbody", "td", "th", "thead"),
    *("tr", "ul"),
}
_ATTRIBUTES = {
    "*": {"class", "dir"},
    "a": {"href", "target"},
    "div": {"tabindex", "role", "aria-label"},
    "ol": {"start"},
}

Env = dict[str, Any]


class _TooIntricate(Exception):
    """Parsing would take too long, or would drop a part of the text."""


@lru_cache(maxsize=8)
def render(source: str) -> SafeString:
    """Text that cannot be set faithfully and quickly is shown just as it was written."""
    markdown = _markdown()
    env: Env = {"deadline": time.thread_time() + _PARSE_SECONDS}
    try:
        tokens = markdown.parse(visible(source), env)
    except _TooIntricate:
        return markup.code_block(source)
    _restore_line_ends(tokens, source)
    _set_directions(tokens)
    env["deadline"] = time.thread_time() + _HIGHLIGHT_SECONDS
    html = markdown.renderer.render(tokens, markdown.options, env)
    return mark_safe(nh3.clean(html, tags=_TAGS, attributes=_ATTRIBUTES))


@cache
def _markdown() -> MarkdownIt:
    # The parser drops what is nested too deeply, so the guard must stop it first.
    options = {"html": False, "breaks": True, "linkify": True, "maxNesting": 2 * _MAX_NESTING}
    markdown = MarkdownIt("js-default", options, renderer_cls=_Renderer)
    # A link definition shows nothing, which makes it a place to hide text.
    markdown.disable("reference")
    markdown.validateLink = lambda url: bool(_destination(url))  # type: ignore[method-assign]
    markdown.normalizeLinkText = lambda link: link  # type: ignore[method-assign]
    # Only addresses with a scheme are links, and only the inline rule runs under the guard.
    markdown.core.ruler.disable("linkify")
    markdown.inline.ruler.at("linkify", _whole_address)
    markdown.block.ruler.before("table", "guard", _guard)
    markdown.inline.ruler.before("text", "guard", _guard)
    markdown.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    return markdown


def _guard(state: StateBlock | StateInline, *_: object) -> bool:
    if state.level > _MAX_NESTING or time.thread_time() > state.env["deadline"]:
        raise _TooIntricate
    return False


def _whole_address(state: StateInline, silent: bool) -> bool:
    """A bare address as a link, unless the link would stop short of its end."""
    position, pending, count = state.pos, state.pending, len(state.tokens)
    if not linkify(state, silent):
        return False
    if _MORE_ADDRESS.match(state.src, state.pos, state.posMax):
        state.pos, state.pending = position, pending
        del state.tokens[count:], state.tokens_meta[count:]
        return False
    return True


def _restore_line_ends(tokens: list[Token], source: str) -> None:
    """The parser drops carriage returns, and they may be all that a diff changes."""
    ends = [*_LINE_END.findall(source), "\n"]
    for token in tokens:
        if token.type == "fence" and token.map:
            lines = token.content.removesuffix("\n").split("\n")
            own_ends = ends[token.map[0] + 1 : token.map[1]]
            token.content = "".join(line + end for line, end in zip(lines, own_ends, strict=False))


def _set_directions(tokens: list[Token]) -> None:
    """Marks each block whose direction is not that of the block around it."""
    opened: list[tuple[Token, list[str]]] = []
    for token in tokens:
        if token.nesting > 0:
            opened.append((token, []))
        elif token.nesting < 0:
            block, texts = opened.pop()
            block.meta["dir"] = markup.direction(" ".join(texts))
        for child in token.children or ():
            if child.type == "text":
                for _, texts in opened:
                    texts.append(child.content)
    around = ["ltr"]
    for token in tokens:
        if token.nesting > 0:
            is_directed = not token.hidden and token.tag not in ("thead", "tbody", "tr")
            around.append(token.meta["dir"] if is_directed else around[-1])
            if around[-1] != around[-2]:
                token.attrSet("dir", around[-1])
        elif token.nesting < 0:
            around.pop()


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table, or its source if a row has surplus cells, which the parser would drop."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    if not silent:
        rows = [getLine(state, line).strip() for line in range(start, state.line)]
        widths = [len(escapedSplit(row.removeprefix("|").removesuffix("|"))) for row in rows]
        if max(widths) > widths[0]:
            del state.tokens[first:]
            state.push("code_block", "code", 0).content = "\n".join(rows)
    return True


def _destination(url: str) -> str:
    """Where a link goes, with no user name to pose as its host. Empty if it may not be a link."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if parts.scheme == "mailto":
        return url
    if parts.scheme not in ("http", "https") or not parts.hostname or "\\" in url:
        return ""
    rest = url.partition(parts.netloc)[2]
    shortened = rest if len(rest) <= _MAX_SHOWN_URL else f"{rest[:_MAX_SHOWN_URL]}\u2026"
    return parts.netloc.rpartition("@")[2] + shortened


def _anchor(url: str) -> str:
    return f'<a href="{escape(url)}" target="_blank">'


def _where(url: str, label: str, title: object = None) -> str:
    """What follows a link: its destination, unless its own text already says so."""
    says_so = unquote(label) == unquote(url) and "@" not in url
    notes = [*([] if says_so else [_destination(url)]), *([str(title)] if title else [])]
    return f' <span class="destination">({markup.text(", ".join(notes))})</span>' if notes else ""


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return markup.text(tokens[idx].content)

    def code_inline(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<code>{markup.text(tokens[idx].content)}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        info = tokens[idx].info.strip()
        caption = f'<p class="code-caption">{markup.text(info)}</p>' if info else ""
        language = info.partition(" ")[0].lower()
        return caption + markup.code_block(tokens[idx].content, language, env["deadline"])

    code_block = fence

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        url, is_plain = str(tokens[idx].attrs["href"]), tokens[idx + 1].type == "text"
        label = tokens[idx + 1].content if is_plain and tokens[idx + 2].nesting < 0 else ""
        env.setdefault("link", []).append(_where(url, label, tokens[idx].attrs.get("title")))
        return _anchor(url) if _destination(url) else "<a>"

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"</a>{env['link'].pop()}"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        token = tokens[idx]
        url = str(token.attrs["src"])
        label = markup.text(f"Image, not loaded: {token.content or 'no description'}")
        link = label if env.get("link") or not _destination(url) else f"{_anchor(url)}{label}</a>"
        return link + _where(url, "", token.attrs.get("title"))

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # The question is the page's heading.
        slash = "/" if tokens[idx].nesting < 0 else ""
        return f"<{slash}h{max(2, int(tokens[idx].tag[1]))}{self.renderAttrs(tokens[idx])}>"

    heading_close = heading_open

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        table = f"<table{self.renderAttrs(tokens[idx])}>"
        return f'<div class="scrolls" tabindex="0" role="group" aria-label="Table">{table}'

    def table_close(self, *_: object) -> str:
        return "</table></div>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # The content security policy allows no inline style.
        cell = tokens[idx]
        if side := str(cell.attrs.pop("style", "")).partition(":")[2]:
            cell.attrSet("class", side)
        return f"<{cell.tag}{self.renderAttrs(cell)}>"

    th_open = td_open
