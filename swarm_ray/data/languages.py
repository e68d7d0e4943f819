"""The languages that text can be in: those with a Snowball stemmer."""

from typing import NamedTuple

from swarm_ray.errors import InputError, did_you_mean


class Language(NamedTuple):
    name: str
    code: str  # ISO 639-1
    code_page: str  # what Windows saves it in, when not in Unicode


_CODES = {
    "cp1250": "czech cs, hungarian hu, polish pl, romanian ro",
    "cp1251": "russian ru, serbian sr",
    "cp1252": "armenian hy, basque eu, catalan ca, danish da, dutch nl, english en, esperanto eo, "
    "finnish fi, french fr, german de, hindi hi, indonesian id, irish ga, italian it, nepali ne, "
    "norwegian no, portuguese pt, sesotho st, spanish es, swedish sv, tamil ta",
    "cp1253": "greek el",
    "cp1254": "turkish tr",
    "cp1255": "yiddish yi",
    "cp1256": "arabic ar, persian fa",
    "cp1257": "estonian et, lithuanian lt",
}
LANGUAGES = {
    name: Language(name, code, code_page)
    for code_page, entries in _CODES.items()
    for name, code in map(str.split, entries.split(", "))
} | {"none": Language("none", "", "cp1252")}


def find_language(name: str) -> Language:
    """By its English name or its two-letter code."""
    wanted = "persian" if name.lower() == "farsi" else name.lower()
    for language in LANGUAGES.values():
        if wanted in (language.name, language.code):
            return language
    hint = did_you_mean(name, LANGUAGES) or f"; choose from {', '.join(sorted(LANGUAGES))}"
    raise InputError(f"unknown language {name!r}{hint}")
