"""A message as Telegram's text and entities, in pieces that fit. No I/O.

Entities name ranges of plain text, so nothing is escaped and no text can be taken for markup.
Telegram counts in UTF-16 code units.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from moorage_runtime.surfaces.chat.app import Outgoing

MAX_LENGTH = 4096
_MAX_PARSED = 200_000
_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}


class _Run(NamedTuple):
    text: str
    styles: tuple[str, ...] = ()


def pieces(message: Outgoing) -> list[dict[str, Any]]:
    """The `text` and `entities` of each message to send."""
    runs = [*_markdown(message.markdown), _Run(message.text)]
    if message.code:
        runs += [_Run("\n\n"), _Run(message.code, ("pre",))]
    ranges, offset = [], 0
    for run in runs:
        end = offset + _length(run.text)
        ranges += [(style, offset, end) for style in run.styles]
        offset = end
    found, start = [], 0
    for whole in _split("".join(run.text for run in runs)):
        end = start + _length(text := whole.rstrip())
        entities = [
            {"type": style, "offset": max(first, start) - start, "length": length}
            for style, first, last in ranges
            if (length := min(last, end) - max(first, start)) > 0
        ]
        if text:
            found.append({"text": text, "entities": entities})
        start += _length(whole)
    return found


def _split(text: str) -> Iterator[str]:
    """At the end of a line, or else of a word, if one is in the second half."""
    start = 0
    while start < len(text):
        units = text[start : start + MAX_LENGTH].encode("utf-16-le")[: MAX_LENGTH * 2]
        piece = units.decode("utf-16-le", "ignore")  # Without half of a pair.
        if start + len(piece) < len(text):
            cuts = (piece.rfind(mark, len(piece) // 2) + 1 for mark in "\n ")
            piece = piece[: next(filter(None, cuts), None)]
        yield piece
        start += len(piece)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _markdown(text: str) -> Iterator[_Run]:
    """Telegram has no headings, lists or tables. They become bold text, marks, and rows."""
    if len(text) > _MAX_PARSED:
        yield _Run(f"{text}\n\n")
        return
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens, depth = parser.parse(text), 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        match token.type:
            case "inline":
                heading = before and before.type in ("heading_open", "th_open")
                yield from _inline(token.children or [], ["bold"] if heading else [])
            case "fence" | "code_block":
                yield from [_Run(token.content.rstrip("\n"), ("pre",)), _Run("\n\n")]
            case "list_item_open":
                mark = f"{token.info}. " if token.info else "• "
                yield _Run("   " * depth + mark)
                depth += 1
            case "list_item_close":
                depth -= 1
            case "blockquote_open":
                yield _Run("> ")
            case "th_open" | "td_open" if before and before.type != "tr_open":
                yield _Run(" | ")
            case "paragraph_close" | "heading_close":
                yield _Run("\n" if depth else "\n\n")
            case "bullet_list_close" | "ordered_list_close" | "tr_close" | "table_close":
                yield _Run("" if depth and "list" in token.type else "\n")


def _inline(tokens: Sequence[Token], styles: list[str]) -> Iterator[_Run]:
    """An address is spelt out, so that a link cannot pass for another."""
    address = ""
    for token in tokens:
        if token.tag in _STYLES:
            styles = [*styles, _STYLES[token.tag]] if token.nesting > 0 else styles[:-1]
        elif token.type == "code_inline":
            yield _Run(token.content, ("code",))  # Telegram allows no other style with it.
        elif token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        elif token.type == "link_close":
            yield _Run(address)
        elif token.type == "image":
            yield _Run(f"{token.content} ({token.attrs['src']})")
        else:
            yield _Run("\n" if token.tag == "br" else token.content, tuple(dict.fromkeys(styles)))
