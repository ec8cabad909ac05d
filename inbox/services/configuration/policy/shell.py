"""Reads a shell command line into the commands that it would run.

Only what is plain is understood: commands, chains, pipes, subshells and substitutions. Anything
else, such as a redirection to a file or an assignment, could do more than its commands show.
"""

import re
import shlex
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

Word = str | None  # None where only the shell knows, as for $HOME or *.py
Command = list[Word]

MAX_CHARACTERS = 10_000
_GROUPS = {"program", "list", "pipeline", "subshell", "redirected_statement"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_JOINERS = {"&&", "||", ";", "|", "|&", "(", ")", "$(", "<(", "`"}
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|[12&]?> ?/dev/null")
_VARIABLE = re.compile(r"\$[A-Za-z_][A-Za-z0-9_]*|\$\{[A-Za-z_][A-Za-z0-9_]*\}")
_PLAIN_WORD = re.compile(r"[\w@%+=:,./^-]+")
_EXPANDING_WORD = re.compile(r"[\w@%+=:,./^*?~-]+")
# The parser and the shell disagree about these.
_TREACHEROUS = re.compile(r"[^\S \t\n]|[\x00-\x08\x0e-\x1f\x7f]|\\\n")


class Unclear(Exception):
    """The line has something in it that is not understood."""


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def commands_in(line: str) -> list[Command]:
    """Raises Unclear."""
    if len(line) > MAX_CHARACTERS or _TREACHEROUS.search(line):
        raise Unclear
    source = line.encode()
    root = Parser(_language()).parse(source).root_node
    if root.has_error:
        raise Unclear
    reader = _Reader(source)
    try:
        reader.group(root)
    except RecursionError:
        raise Unclear from None
    reader.check_blank(source[: root.start_byte] + source[root.end_byte :])
    return reader.commands


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self.commands: list[Command] = []

    def group(self, node: Node) -> None:
        for child in self._children(node):
            if child.type == "command":
                self._command(child)
            elif child.type in _GROUPS:
                self.group(child)
            elif child.type == "file_redirect" and _HARMLESS_REDIRECT.fullmatch(self._text(child)):
                continue
            elif child.type not in _JOINERS:
                raise Unclear

    def _command(self, node: Node) -> None:
        words = list(self._children(node, may_break_line=False))
        if any(a.end_byte == b.start_byte for a, b in pairwise(words)):
            raise Unclear  # to the shell they are one word
        self.commands.append([self._word(word) for word in words])

    def _word(self, node: Node) -> Word:
        text = self._text(node)
        if node.type in ("command_name", "concatenation"):
            parts = [self._word(part) for part in node.children]
            if "".join(map(self._text, node.children)) != text:
                raise Unclear
            return None if None in parts else "".join(filter(None, parts))
        if node.type in ("word", "number") and _EXPANDING_WORD.fullmatch(text):
            return text if _PLAIN_WORD.fullmatch(text) else None
        if node.type == "raw_string":
            return text[1:-1]
        if node.type == "string":
            return self._quoted(node)
        if node.type in ("simple_expansion", "expansion") and _VARIABLE.fullmatch(text):
            return None
        # Backquotes end at the next one, whatever quotes stand between.
        if node.type in _SUBSTITUTIONS and not (text[0] == "`" and "`" in text[1:-1]):
            self.group(node)
            return None
        raise Unclear

    def _quoted(self, node: Node) -> Word:
        expansions = [one for one in node.named_children if one.type != "string_content"]
        literal, start = b"", node.start_byte + 1
        for expansion in expansions:
            self._word(expansion)
            literal += self._source[start : expansion.start_byte]
            start = expansion.end_byte
        literal += self._source[start : node.end_byte - 1]
        if set(literal) & set(b'$`\\"'):
            raise Unclear
        return None if expansions else literal.decode()

    def _children(self, node: Node, *, may_break_line: bool = True) -> Iterator[Node]:
        """Checks that the parser has passed over nothing but spaces."""
        end = node.start_byte
        for child in node.children:
            gap = self._source[end : child.start_byte]
            self.check_blank(gap)
            if b"\n" in gap and not may_break_line:
                raise Unclear
            end = child.end_byte
            yield child
        self.check_blank(self._source[end : node.end_byte])

    def check_blank(self, gap: bytes) -> None:
        if gap.strip():
            raise Unclear

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode()


@lru_cache(maxsize=4096)
def pattern_words(pattern: str) -> list[str]:
    """Raises ValueError on a pattern that could never fit as its author means it to."""
    words = shlex.split(pattern)
    fixed = words[:-1] if words[-1:] == ["*"] else words
    if not fixed:
        raise ValueError(f"{pattern!r} names no program")
    if any("*" in word or word in _JOINERS or word in ("<", ">", ">>", "&") for word in fixed):
        raise ValueError(f"{pattern!r} must be one command, with * only as its last word")
    return words


def fits(command: Command, pattern: str) -> bool | None:
    """Whether it has the pattern's words, where a last * stands for any more. None for maybe."""
    words = pattern_words(pattern)
    takes_more = words[-1] == "*"
    fixed = words[:-1] if takes_more else words
    for wanted, word in zip(fixed, command, strict=False):
        if word is None:
            return None
        if word != wanted:
            return False
    if len(command) < len(fixed):
        return False
    extra = command[len(fixed) :]
    if takes_more or not extra:
        return True
    return None if all(word is None for word in extra) else False  # those may come to nothing
