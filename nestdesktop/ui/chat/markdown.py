"""Turns a reply into blocks of prose and code. Raw HTML stays text, and images are never made."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Number, String, is_token_subtype
from pygments.util import ClassNotFound

LONGEST_HIGHLIGHTED = 20_000
CLASSES = ((Keyword, "keyword"), (String, "string"), (Number, "number"), (Comment, "comment"))


@dataclass(frozen=True)
class Block:
    html: str
    code: str | None = None
    language: str = ""


def _nested_code(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    return _code_block(tokens[index]).html


def _image_as_words(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    return html.escape(f"[image: {tokens[index].content or tokens[index].attrGet('src')}]")


_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(
    ["table", "strikethrough"]
)
_PARSER.add_render_rule("image", _image_as_words)
_PARSER.add_render_rule("fence", _nested_code)
_PARSER.add_render_rule("code_block", _nested_code)


@lru_cache(maxsize=256)
def render(text: str) -> tuple[Block, ...]:
    """Cached, so a worker thread can do the work before the window asks."""
    blocks: list[Block] = []
    for is_code, tokens in groupby(_PARSER.parse(text), key=_is_code):
        if is_code:
            blocks += map(_code_block, tokens)
        else:
            blocks.append(Block(_PARSER.renderer.render(list(tokens), _PARSER.options, {}).strip()))
    return tuple(blocks)


def _is_code(token: Token) -> bool:
    return token.level == 0 and token.type in ("fence", "code_block")


def _code_block(token: Token) -> Block:
    code = token.content.removesuffix("\n")
    language = "".join(token.info.split()[:1])[:20]
    lexer = _lexer(language.lower()) if language and len(code) <= LONGEST_HIGHLIGHTED else None
    if lexer is None:
        return Block(f"<pre>{html.escape(code)}</pre>", code, language)
    parts = []
    for kind, text in lexer.get_tokens(code):
        name = next((name for family, name in CLASSES if is_token_subtype(kind, family)), None)
        parts.append(
            f'<span class="{name}">{html.escape(text)}</span>' if name else html.escape(text)
        )
    return Block(f"<pre>{''.join(parts)}</pre>", code, language)


@cache
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None
