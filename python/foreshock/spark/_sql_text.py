"""Cuts a SQL file into statements, by the rules of Spark's `SqlBaseLexer`. It needs no Spark."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

OPENING = re.compile(r"""--|/\*|(?<![\w$])\$(?:[A-Za-z_]\w*)?\$|\b[rR]['"]|['"`]""")
COMMENT_MARK = re.compile(r"/\*(?!\+)|\*/")
# What follows each opening, to its end. A backslash carries a comment over to the next line.
RESTS = {
    "--": re.compile(r"(?:\\\n|[^\n])*"),
    "'": re.compile(r"[^'\\]*(?:\\.[^'\\]*)*'", re.DOTALL),
    '"': re.compile(r'[^"\\]*(?:\\.[^"\\]*)*"', re.DOTALL),
}
# A Databricks notebook that is exported as SQL parts its cells so, and keeps those of other languages as comments.
CELL_BREAK = re.compile(r"^-- COMMAND -{5,}[ \t]*$", re.MULTILINE)
MAGIC = re.compile(r"^-- MAGIC[ \t]+(%[\w-]+)", re.MULTILINE)
# Spark's own variables (`VariableSubstitution`), and the templates of Airflow and dbt.
VARIABLE = re.compile(r"\$\{(?:(\w+):)?([^\s{}]+)\}")
TEMPLATE = re.compile(r"\{\{-?\s*[A-Za-z_][^{}]*\}\}|\{%-?\s*[a-z][^{}]*%\}")


def pattern(text: str) -> re.Pattern[str]:
    """A space stands for any white space, and letter case does not count."""
    return re.compile(text.replace(" ", r"\s+"), re.IGNORECASE | re.DOTALL)


QUERY = r"(?:SELECT|WITH|VALUES|FROM|TABLE)\b|\("
COMMAND = pattern(
    r"\b(?:INSERT (?:WITH SCHEMA EVOLUTION )?(?:INTO|OVERWRITE)|MERGE (?:WITH SCHEMA EVOLUTION )?INTO|DELETE FROM)\b"
    r"|\bUPDATE\b.*\bSET\b"
)


class UnclosedError(ValueError):
    def __init__(self, opening: str, start: int) -> None:
        super().__init__(f"its {opening} is never closed")
        self.start = start


def end_of(opening: str, text: str, start: int) -> int | None:
    if opening == "/*":
        depth = 1
        for mark in COMMENT_MARK.finditer(text, start):
            depth += 1 if mark[0] == "/*" else -1
            if depth == 0:
                return mark.end()
        return None
    if opening in RESTS:
        rest = RESTS[opening].match(text, start)
        return rest.end() if rest else None
    closing = opening.lstrip("rR")
    at = text.find(closing, start)
    return at + len(closing) if at >= 0 else None


def blanked(text: str, keeps_quoted: bool = False) -> str:
    """Of the text's length, without what its comments, strings and quoted names hold."""
    kept, done = [], 0
    while opening := OPENING.search(text, done):
        start, end = opening.start(), end_of(opening[0], text, opening.end())
        if end is None:
            raise UnclosedError(opening[0], start)
        if opening[0] in ("--", "/*"):
            blank = " " * (end - start)
        else:
            blank = text[start:end] if keeps_quoted else text[end - 1] + "_" * (end - start - 2) + text[end - 1]
        kept += [text[done:start], blank]
        done = end
    return "".join(kept) + text[done:]


@dataclass(frozen=True)
class Statement:
    text: str
    line: int

    @cached_property
    def code(self) -> str:
        """Of the text's length, without what its comments, strings and quoted names hold."""
        return blanked(self.text)

    @cached_property
    def outline(self) -> str:
        """Likewise without what its brackets hold."""
        depth, kept = 0, []
        for letter in self.code:
            depth -= letter == ")"
            kept.append(letter if depth <= 0 else " ")
            depth += letter == "("
        return "".join(kept)

    @property
    def is_query(self) -> bool:
        """Whether it only reads. A command may start with WITH or FROM too."""
        return bool(pattern(QUERY).match(self.outline.strip())) and not COMMAND.search(self.outline)

    def names_after(self, words: str) -> list[str]:
        """The first word of each item in the brackets that follow `words`."""
        found = pattern(rf"{words}\s*\((\s*)\)").search(self.outline)
        inner = Statement(self.text[found.start(1) : found.end(1)] if found else "", self.line)
        without_types = re.sub(r"<.*?>+", lambda kind: " " * len(kind[0]), inner.outline)
        spans = re.finditer(r"(?:^|,)\s*(`[^`]*`|\w+)", without_types)
        return [inner.text[span.start(1) : span.end(1)].strip("`") for span in spans]

    def filled(self, setting: Callable[[str], str | None]) -> Statement:
        """With its variables' values. Spark would put empty text for one that has none, and plan another query."""
        text, bare = self.text, blanked(self.text, keeps_quoted=True)
        if template := TEMPLATE.search(bare):
            raise ValueError(f"{template[0]} is a template's placeholder: render the file, or write a value there")
        for found in reversed(list(VARIABLE.finditer(bare))):
            # These two are the driver's own, and Spark leaves them as they are if it lacks them.
            if found[1] in ("env", "system"):
                continue
            value = setting(found[2])
            if value is None and found[1]:
                value = setting(f"{found[1]}:{found[2]}")
            if value is None:
                raise ValueError(f"{found[0]} has no value: write one there, or put `SET {found[2]}=VALUE;` before it")
            text = text[: found.start()] + value + text[found.end() :]
        return Statement(text, self.line)


def statements(script: str) -> Iterator[Statement]:
    """A notebook's cell in another language is a statement of its magic word alone, such as `%python`."""
    first_line = 1
    for cell in CELL_BREAK.split(re.sub(r"\r\n?", "\n", script)):
        if (magic := MAGIC.search(cell)) and not magic[1].startswith("%md"):
            yield Statement(magic[1], first_line + cell.count("\n", 0, magic.start()))
        try:
            code = blanked(cell)
        except UnclosedError as error:
            line = first_line + cell.count("\n", 0, error.start)
            raise ValueError(f"at line {line}: {error}") from None
        for found in re.finditer(r"[^;\s](?:[^;]*[^;\s])?", code):
            yield Statement(cell[found.start() : found.end()], first_line + cell.count("\n", 0, found.start()))
        first_line += cell.count("\n")
