import re
from html import unescape

import pytest

from inbox.pages.card import markup, prose


def words_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


def test_tables_code_and_diffs_are_set():
    html = prose.render("| a |\n|--:|\n| 1 |\n\n```py\nif x: 1\n```\n```diff\n-a\n+b\n```")
    assert '<td class="right">1</td>' in html
    assert '<span class="keyword">if</span>' in html
    assert '<span class="removed">-a\n</span><span class="added">+b\n</span>' in html


def test_a_removed_sql_comment_is_not_taken_for_a_file_name():
    html = markup.code_block("--- a\n+++ b\n@@ -1 +1 @@\n--- note")
    assert re.findall(r'span class="(\w+)', html) == ["place", "place", "place", "removed"]


def kinds_in(html):
    return re.findall(r'span class="(place|added|removed|same)', html)


ONE_FILE = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
ONE_FILE_KINDS = ["place", "place", "place", "removed", "added"]


@pytest.mark.parametrize("first", [ONE_FILE, ONE_FILE.replace("-1 +1", "-1,7 +1,9")])
def test_each_file_of_a_plain_diff_has_its_header_even_if_lines_are_miscounted(first):
    assert kinds_in(markup.code_block(first + ONE_FILE)) == ONE_FILE_KINDS * 2


def test_changed_lines_that_resemble_a_header_are_changes():
    html = markup.code_block("@@ -1 +1 @@\n--- a\n+++ b\n@@ -5 +5 @@\n-c\n+d\n-- ")
    assert kinds_in(html) == ["place", "removed", "added"] * 2 + ["removed"]


def test_a_mailed_patch_is_coloured_only_where_it_changes_something():
    message = f"From {'a' * 40} Mon Sep 17\nSubject: Fix\n\n- a bullet\n---\n x | 2 +-\n"
    patch = f"{message}diff --git a/x b/x\n{ONE_FILE}-- \n2.43.0\n"
    kinds = ["place", *["same"] * 5, "place", *ONE_FILE_KINDS, "same", "same"]
    assert kinds_in(markup.code_block(patch * 2)) == kinds * 2


@pytest.mark.parametrize(
    "draw", [markup.code_block, lambda diff: prose.render(f"x\n```\n{diff}```")]
)
def test_a_change_to_line_ends_can_be_seen(draw):
    assert "-a⟨CR⟩\n+a\n" in words_of(draw("@@ -1 +1 @@\n-a\r\n+a\n"))
    assert "CR" not in draw("@@ -1 +1 @@\n-a\r\n+b\r\n")
    assert '-a<span class="trailing"> </span>' in draw("@@ -1 +1 @@\n-a \n+a\n")


@pytest.mark.parametrize(
    ("source", "links"),
    [
        ("https://example.com/wiki/Mercury_(planet)", ["/wiki/Mercury_(planet)"]),
        ("(see https://example.com/a_(b)), and **https://example.com/c**.", ["/a_(b)", "/c"]),
        ("https://example.com/_a_/*b*/c?d=it's&e[]=1", ["/_a_/*b*/c?d=it's&e%5B%5D=1"]),
        ("https://example.com/wiki/Köln", ["/wiki/K%C3%B6ln"]),
        ("https://example.com/a(b", []),
        ("https://example.com/a<b>c", []),
        ("example.com, a@example.com, ftp://example.com/a", []),
    ],
)
def test_a_bare_address_is_linked_whole_or_not_at_all(source, links):
    html = prose.render(source)
    found = [unescape(one) for one in re.findall('href="(.*?)"', html)]
    assert found == [f"https://example.com{path}" for path in links]
    assert words_of(html).strip() == source.replace("**", "")


def test_a_block_takes_the_direction_of_most_of_its_words():
    arabic, english = "Stripe رفض الدفع، هل نعيد المحاولة؟", "مرحبا is how they say hello"
    html = prose.render(f"# {arabic}\n\n{english}\n\n- {arabic}\n- {arabic}\n- ok")
    assert re.findall(r'<(\w+) dir="(\w+)"', html) == [("h2", "rtl"), ("ul", "rtl"), ("li", "ltr")]
    assert markup.direction_of_value(f'echo "{arabic}" > notes') == "ltr"


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](JAVA&#x53;CRIPT:x) <vbscript:x> [c](data:text/html,x)",
        "[a](/sign-out) [b](//example.com) [c](https:example.com) ![d](data:image/png;base64,AA)",
        '```"><script>\nx\n```',
    ],
)
def test_nothing_can_run_or_point_into_the_service(source):
    assert set(re.findall(r"<(\w+)", prose.render(source))) <= {"p", "pre", "code"}


def test_an_image_is_not_loaded():
    html = prose.render("![chart](https://example.com/pixel.png)")
    assert "<img" not in html
    assert words_of(html).strip() == "Image, not loaded: chart (example.com/pixel.png)"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("[pay](https://example.com/a?b=1)", "pay (example.com/a?b=1)"),
        ("[https://example.org](https://example.com)", "https://example.org (example.com)"),
        ("https://example.org@example.com/", "https://example.org@example.com/ (example.com/)"),
        ("[a](https://ex\u0430mple.com)", "a (xn--exmple-4nf.com)"),
        ("See https://example.com/a.", "See https://example.com/a."),
    ],
)
def test_a_link_shows_where_it_goes(source, shown):
    html = prose.render(source)
    assert words_of(html).strip() == shown
    assert 'rel="noopener noreferrer"' in html


@pytest.mark.parametrize(
    "source",
    [
        "[//]: # (unseen)",
        "<!-- unseen -->",
        '[a](https://example.com "unseen")',
        "| a |\n|---|\n| b | unseen |",
        "```sh unseen\nx\n```",
        "> " * 200 + "unseen",
        "- " * 200 + "unseen",
    ],
    ids=range(7),
)
def test_no_text_is_left_out(source):
    assert "unseen" in words_of(prose.render(source))


@pytest.mark.parametrize("source", ["a\u202eb", "a&#x202E;b", "`\u202e`", "```py\n#\u202e\n```"])
def test_hidden_characters_are_marked(source):
    assert ">\u27e8U+202E\u27e9</mark>" in prose.render(source)


@pytest.mark.parametrize(
    "unit",
    [
        "[",
        "![a](",
        "*a _",
        "- a\n",
        "|a" * 99 + "\n" + "|-" * 99 + "\n",
        "http://a.b/(",
        "http://a.",
    ],
    ids=range(7),
)
@pytest.mark.timeout(60)
def test_the_longest_hostile_context_is_shown_to_its_end(unit):
    assert "the end" in prose.render(unit * (199_000 // len(unit)) + "\n\nthe end")


def test_parsing_and_highlighting_stop_when_their_time_is_spent(monkeypatch):
    monkeypatch.setattr(prose, "_HIGHLIGHT_SECONDS", -1)
    assert "<code>if late: 1</code>" in prose.render("```py\nif late: 1\n```")
    monkeypatch.setattr(prose, "_PARSE_SECONDS", -1)
    assert prose.render("**too** <slow>") == "<pre><code>**too** &lt;slow&gt;</code></pre>"
