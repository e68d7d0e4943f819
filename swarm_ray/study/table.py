"""A table of text, and its Markdown and LaTeX."""

import re
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

_MARKDOWN = re.compile(r"[\\`*_|<>\[\]&$~#]")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "†": r"\dag{}",
        "–": "--",
        "²": "$^2$",
    }
)


class Best(str):
    """A cell to set in bold."""

    is_best = True


@dataclass(frozen=True)
class ResultTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # leading columns of words; the others hold numbers
    notes: list[str] = field(default_factory=list)
    is_grouped: bool = False  # runs of rows share their first cell, which a page shows once

    def groups(self) -> list[tuple[str | None, list[list[str]]]]:
        """Each heading, with its rows; one group without a heading unless `is_grouped`."""
        if not self.is_grouped:
            return [(None, self.rows)]
        runs = groupby(self.rows, itemgetter(0))
        return [(name, [row[1:] for row in rows]) for name, rows in runs]

    def markdown(self) -> str:
        rule = ["---"] * self.labels + ["--:"] * (len(self.header) - self.labels)
        head, *body = ([*map(_markdown, row)] for row in [self.header, *self.rows])
        grid = "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
        return "\n\n".join([f"## {_markdown(self.title)}", grid, *map(_markdown, self.notes)])

    def latex(self) -> str:
        """Needs the booktabs and longtable packages."""
        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in [self.header, *self.rows])
        caption = _latex(" ".join([f"{self.title}.", *self.notes]))
        lines = [rf"\begin{{longtable}}{{{columns}}}", rf"\caption{{{caption}}} \\", r"\toprule"]
        return "\n".join([*lines, head, r"\midrule", *body, r"\bottomrule", r"\end{longtable}"])


def _markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))
    return f"**{escaped}**" if isinstance(text, Best) else escaped


def _latex(text: str) -> str:
    escaped = " ".join(text.split()).translate(_LATEX)
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped
