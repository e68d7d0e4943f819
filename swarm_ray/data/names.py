"""What a column's name says about its role."""

import re
from collections.abc import Sequence
from itertools import compress

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")

_TARGETS = frozenset({"class", "classes", "label", "labels", "target", "class label", "survived"})
_OUTCOMES = frozenset(
    {"y", "outcome", "diagnosis", "churn", "species", "sentiment", "response"}
    | {"result", "klasse", "classe", "clase", "برچسب"}
)
_THINGS = frozenset(
    {"sample", "patient", "subject", "participant", "customer", "client", "user", "person"}
    | {"account", "order", "serial", "case", "record", "row", "ticket", "invoice", "employee"}
    | {"student", "member", "passenger", "cust", "emp", "acct", "respondent", "specimen", "item"}
    | {"s", "sl", "sr"}
)
_NUMBERINGS = frozenset(
    {"no", "nr", "num", "number", "code", "key", "index", "idx", "ref", "pid", "uid"}
)
_QUANTITIES = frozenset(
    {"year", "month", "week", "day", "date", "hour", "minute", "time", "timestamp", "duration"}
    | {"age", "income", "salary", "price", "cost", "amount", "dose", "score", "rank", "size"}
    | {"weight", "height", "length", "depth", "distance", "area", "temperature"}
)
_MOMENTS = frozenset({"date", "time", "timestamp", "datetime", "ts", "epoch", "at", "utc"})
_IDS = frozenset({"id", "uuid", "guid", "identifier"})
_NAMES = frozenset({"name", "surname", "firstname", "lastname", "fullname", "filename", "username"})
_TEXTS = frozenset(
    {"text", "message", "review", "comment", "comments", "description", "title", "body", "tweet"}
    | {"sentence", "content", "document", "abstract", "headline", "query", "question", "notes"}
)

_HINTS = _TARGETS | _OUTCOMES | _THINGS | _NUMBERINGS | _IDS | _NAMES
_MAY_TELL = re.compile("|".join(hint for hint in sorted(_HINTS) if len(hint) > 1) + "|^y$|^#$")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def suggestive(names: Sequence[str]) -> list[int]:
    """The positions of the names that the tests below may hold for. Quick on a million names."""
    stems = "\n".join(names).translate(_NO_DIGITS).lower().split("\n")
    stems = stems if len(stems) == len(names) else [name.lower() for name in names]
    hits = set(filter(_MAY_TELL.search, set(stems)))
    return list(compress(range(len(names)), map(hits.__contains__, stems)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def names_target(name: str) -> bool:
    return " ".join(_words(name)) in _TARGETS


def names_outcome(name: str) -> bool:
    """Often a target, but also a usual name for a feature."""
    words = _words(name)
    return " ".join(words) in _OUTCOMES or words[:2] in (["result", "of"], ["outcome", "of"])


def names_id(name: str) -> bool:
    """`id`, `PassengerId`, `id_ref`, `userid`; not `acid`, nor the gene `ID1`."""
    words = _words(name)
    if not words or words[0] in ("has", "is"):
        return False
    leads = words[0] in _IDS and len(words) > 1 and not words[1].isdigit()
    glued = words[-1].endswith("id") and len(words[-1]) > 4 and words[-1][:-2] in _THINGS
    return words[-1] in _IDS or leads or glued


def names_numbering(name: str) -> bool:
    """`No`, `Sample code number`, `Unnamed: 0`; not `copy number`. Values must differ too."""
    words = _words(name)
    if name == "#" or words[:1] == ["unnamed"]:
        return True
    return bool(words) and set(words) <= _THINGS | _NUMBERINGS and words != ["s"]


def names_quantity(name: str) -> bool:
    """A table with a row for each year or age has the values of a row counter in that column."""
    return any(word.removesuffix("s") in _QUANTITIES for word in _words(name))


def names_moment(name: str) -> bool:
    return not _MOMENTS.isdisjoint(_words(name))


def names_name(name: str) -> bool:
    return not _NAMES.isdisjoint(_words(name)[-1:])


def names_text(name: str) -> bool:
    return not _TEXTS.isdisjoint(_words(name)[-1:])
