"""Small seeded data sets whose useful features are known."""

import numpy as np

from tests.command import write_table


def table_columns(n_rows=120, n_noise=6, seed=0, share=0.5, gap=2.5):
    """`a` and `b` tell the classes apart; the others are noise."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) < share * n_rows)
    columns = {"id": [f"r{seed}-{row}" for row in range(n_rows)]}
    columns |= {name: rng.normal(size=n_rows) + gap * y for name in "ab"}
    columns |= {f"noise{number}": rng.normal(size=n_rows) for number in range(n_noise)}
    return columns | {"class": np.where(y, "sick", "well")}


def table(path, **options):
    return write_table(path, table_columns(**options))


def documents(n_rows=90, seed=0):
    rng = np.random.default_rng(seed)
    topics = {"sport": ["goals", "racing", "teams"], "money": ["banks", "trading", "prices"]}
    filler = [f"{a}{b}{c}" for a in "bdfg" for b in "aeiou" for c in "mnp"]
    labels = rng.choice(list(topics), n_rows)
    return [
        (label, " ".join([*rng.choice(topics[label], 2), *rng.choice(filler, 6)]))
        for label in labels
    ]


def corpus(path, rows):
    path.write_text("".join(f"{label}\t{text}\n" for label, text in rows), encoding="utf-8")
    return path


def mixed_columns(n_classes, n_rows=200, seed=0):
    """Numbers on unlike scales and categories, with gaps. With no classes, `y` is numeric."""
    rng = np.random.default_rng(seed)
    dose, year = rng.normal(size=(2, n_rows))
    colour = rng.choice(["red", "Green", "Écru", ""], n_rows)
    sex = rng.choice(["female", "male"], n_rows, p=[0.6, 0.4])
    town = rng.choice(["(other)"] * 20 + [f"town {number}" for number in range(45)], n_rows)
    y = dose - year + (colour == "red") + (sex == "male") + rng.normal(0, 0.7, n_rows)
    if n_classes:
        cuts = np.quantile(y, [0.3, 0.6][: n_classes - 1])
        y = np.array(["ill", "poor", "well"])[np.searchsorted(cuts, y)]
    dose[rng.random(n_rows) < 0.1] = np.nan
    numbers = {"dose": dose / 1000, "year": 2000 + 10 * year}  # unrounded, so no neighbours tie
    return numbers | {"colour": colour, "sex": sex, "town": town, "y": y}
