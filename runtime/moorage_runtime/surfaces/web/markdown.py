"""A model's Markdown as HTML: the only text that the page takes as markup.

Raw HTML stays text, and an image becomes a link, so that a reply can make the page load nothing.
"""

import contextlib
import functools
import html
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

# Both libraries are slow on long or odd input. Past these sizes, text is shown as it is.
MAX_PARSED = 200_000
_MAX_COLOURED = 10_000


def to_html(text: str) -> str:
    if len(text) > MAX_PARSED:
        return f'<p class="plain">{html.escape(text)}</p>'
    page: str = _parser().render(text)
    return page


def finished_length(text: str) -> int:
    """Where the last block of a reply in flight begins. What is before it needs no second look."""
    if len(text) > MAX_PARSED:
        return len(text)
    whole_lines = text[: text.rfind("\n") + 1]  # Half a line may yet join the block before it.
    starts = [x.map[0] for x in _parser().parse(whole_lines) if x.level == 0 and x.map]
    return sum(len(line) + 1 for line in text.split("\n")[: starts[-1]]) if starts else 0


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt(
        "commonmark", {"html": False, "highlight": _coloured, "linkify": True, "tasklists": True}
    )
    parser.enable(["table", "strikethrough", "linkify"])
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # setup.py is no address.
    for code in "fence", "code_block":
        parser.add_render_rule(code, _code)
    parser.add_render_rule("link_open", _link)
    parser.add_render_rule("image", _image)
    for cell in "th_open", "td_open":
        parser.add_render_rule(cell, _cell)
    parser.render(
        "warm http://a.b"
    )  # It compiles its rules on first use, which threads must not share.
    return parser


def _code(renderer: RendererHTML, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    block = getattr(RendererHTML, tokens[at].type)(renderer, tokens, at, *rest)
    return f'<div class="code">{block}<button class="copy" aria-label="Copy code"></button></div>'


def _link(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    return _anchor(str(tokens[at].attrs["href"]))


def _image(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    address = str(tokens[at].attrs["src"])
    return f"{_anchor(address)}{html.escape(tokens[at].content or address)}</a>"


def _anchor(address: str) -> str:
    """Only the web and mail. A relative link would be to this page, and could replace its token."""
    quoted = html.escape(address)
    if not address.lower().startswith(("http://", "https://", "mailto:")):
        return f'<a title="{quoted}">'
    return f'<a href="{quoted}" title="{quoted}" target="_blank" rel="noopener noreferrer">'


def _cell(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """The content security policy forbids a style attribute."""
    side = str(tokens[at].attrs.get("style", "left")).removeprefix("text-align:")
    return f'<{tokens[at].tag} class="{side}">'


def _coloured(code: str, language: str, _: str) -> str:
    from pygments import formatters, highlight, lexers, util

    # An unknown name would make pygments search every installed package for plugins.
    if language.lower() in _languages() and len(code) <= _MAX_COLOURED:
        with contextlib.suppress(util.ClassNotFound):
            lexer = lexers.get_lexer_by_name(language, stripnl=False)
            return highlight(code, lexer, formatters.HtmlFormatter(nowrap=True, classprefix="t-"))
    return ""


@functools.cache
def _languages() -> frozenset[str]:
    from pygments import lexers

    return frozenset(name for _, names, _, _ in lexers.get_all_lexers(False) for name in names)
