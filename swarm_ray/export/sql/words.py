"""Finds a model's words in a column of text. Each distinct text is taken apart once."""

from itertools import chain
from string import ascii_letters, digits

import numpy as np

from swarm_ray.export.sql.query import Query, double, identifier, literal, matches, value_names
from swarm_ray.export.sql.texts import leading
from swarm_ray.features.blocks.word_scores import WORDS

_PLAIN = literal(ascii_letters + digits + "_ ")
# Latin, Greek and Cyrillic, the signs that stand for letters (™, ½), and the mark after an emoji.
_USUAL_LETTERS = (range(0x80, 0x530), range(0x1E00, 0x2190), [0xFE0F])


def sum_over_terms(query: Query, column: str, terms: list[str], table: np.ndarray) -> list[str]:
    """The sum of the table's rows for the terms in each text, and then its number of words."""
    width = table.shape[1]
    words = _words(query, _in_plain_letters(query, column, terms))
    found = query.table(
        ["original", "term", "n_words"],
        f"SELECT original, word, 1 FROM {words} WHERE word <> ''\n"
        f"  UNION ALL SELECT original, previous || ' ' || word, 0 FROM {words} WHERE word <> ''",
    )
    rows = ([literal(term), *row] for term, row in zip(terms, table, strict=True))
    sums = ", ".join(f"SUM({name})" for name in [*value_names(width), "n_words"])
    summed = query.table(
        ["code", *value_names(width + 1)],
        f"SELECT original, {sums}\n"
        f"  FROM {found} LEFT JOIN {query.constants(rows, width)}\n"
        f"  ON {matches('code', 'term')} GROUP BY original",
    )
    text = query.let(f"CAST({query.column(column)} AS TEXT)")
    values = query.joined(summed, text, width + 1)
    return [query.let(double(f"COALESCE({value}, 0)")) for value in values]


def _in_plain_letters(query: Query, column: str, terms: list[str]) -> str:
    """A table of each text as the analyzer spells it, with a space for all that is no letter."""
    own = "".join(terms)
    letters = {*map(chr, chain(*_USUAL_LETTERS)), *own, *own.upper()}
    # Between two zeros, a letter shows whether it joins its neighbours or stands apart.
    forms = {each: " ".join(WORDS.tokens(f"0{each}0"))[1:-1] for each in sorted(letters)}
    rows = ([literal(each), literal(form)] for each, form in forms.items() if form != " ")
    text, rest = f"CAST(data.{identifier(column)} AS TEXT)", f"LTRIM(rest, {_PLAIN})"
    return query.table(
        ["original", "done", "rest"],
        f"SELECT DISTINCT {text}, CAST('' AS TEXT), {text} FROM data",
        f"SELECT original, done || LOWER({leading('rest', _PLAIN)}) || COALESCE(value_1, ' '),\n"
        f"    SUBSTR({rest}, 2)\n"
        f"  FROM earlier LEFT JOIN {query.constants(rows, 1)} ON code = SUBSTR({rest}, 1, 1)\n"
        "  WHERE rest <> ''",
    )


def _words(query: Query, spelled: str) -> str:
    """A table of each word of each text, with the word before it."""
    letters = "REPLACE(rest, ' ', '')"
    return query.table(
        ["original", "previous", "word", "rest"],
        "SELECT original, CAST('' AS TEXT), CAST('' AS TEXT), TRIM(done)\n"
        f"  FROM {spelled} WHERE rest = ''",
        f"SELECT original, word, {leading('rest', letters)}, LTRIM(LTRIM(rest, {letters}))\n"
        "  FROM earlier WHERE rest <> ''",
    )
