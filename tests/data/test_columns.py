import numpy as np
import pytest

from swarm_ray.config import Settings
from swarm_ray.data import read_new, read_training
from swarm_ray.errors import InputError
from swarm_ray.features import fit_encoder
from tests.data.samples import HEADER, as_csv, customers, documents, read, roles

N = 60
CHANCE = np.random.default_rng(0)
NOISE = CHANCE.normal(size=N).round(3).tolist()
DISTINCT = (CHANCE.permutation(N) * 1009 + 100_000).tolist()
LABELS = ["yes", "no"] * (N // 2)


def table(**columns):
    return as_csv([list(columns), *zip(*columns.values(), strict=True)])


def cycle(*values):
    return [values[row % len(values)] for row in range(N)]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("id", DISTINCT, "id"),
        ("PassengerId", range(N), "id"),
        ("userid", DISTINCT, "id"),
        ("patient_id", [row // 5 for row in range(N)], "category"),
        ("userId", [f"u{min(row, 50)}" for row in range(N)], "category"),
        ("order_id", [f"u{min(row, 57)}" for row in range(N)], "id"),
        ("id", [f"Sample {row}" for row in range(N)], "id"),
        ("hash", [f"{number * 2654435761 % 2**32:08x}" for number in DISTINCT], "id"),
        ("invoice", [f"2017-{row:04}" for row in range(N)], "id"),
        ("address", [f"{number} Elm Street" for number in DISTINCT], "text"),
        ("tags", [f"t{row % 8}|s{row // 8}" for row in range(N)], "text"),
        ("torque", [f"{90 + row}Nm@3500rpm" for row in range(N)], "text"),
        ("band", [f"{1200 + row}-{1500 + row}" for row in range(N)], "category"),
        ("account", range(20150101, 20150101 + N), "id"),
        ("revenue", [20_000_000 + number for number in DISTINCT], "number"),
        ("bytes", [1_400_000_000 + number for number in DISTINCT], "number"),
        ("term", cycle("36 months", "60 months"), "category"),
        ("opens", cycle("08:30", "23:59:00"), "date"),
        ("Sample code number", DISTINCT, "id"),
        ("Unnamed: 0", range(N), "id"),
        ("", DISTINCT, "id"),
        ("n", range(1, N + 1), "id"),
        ("ticket", [f"A/{number}" for number in DISTINCT], "id"),
        ("owner", [f"Smith, Mr. John {chr(65 + row % 26)}{row}" for row in range(N)], "text"),
        ("name", [f"animal{row // 2}" for row in range(N)], "category"),
        ("name", [f"animal{row}" for row in range(N)], "id"),
        ("income", DISTINCT, "number"),
        ("year", range(1950, 1950 + N), "number"),
        ("copy number", DISTINCT, "number"),
        ("uric_acid", DISTINCT, "number"),
        ("ID1", DISTINCT, "number"),
        ("body mass index", DISTINCT, "number"),
        ("has_id", cycle(0, 1, 1), "number"),
        ("share", cycle("10%", "12.5 %", "-"), "number"),
        ("weight", [f"{40 + row} kg" for row in range(N)], "number"),
        ("children", cycle("0", "1", "2", "3+"), "category"),
        ("age", cycle("10-19", "20-29", "30-39"), "category"),
        ("code", cycle("1_000", "2_000", "3_000"), "category"),
        ("colour name", cycle("red", "green", "blue"), "category"),
        ("answer", cycle("I agree with this", "I do not agree with this", ""), "category"),
        ("seen", cycle("yes", "", ""), "category"),
        ("ticked", cycle("1", "", ""), "category"),
        ("chromosome", cycle(*range(1, 23), "X", "Y"), "category"),
        ("when", [f"2024-03-01 10:{row:02}:00" for row in range(N)], "date"),
        ("remark", [text for _, text in documents(N)], "text"),
        ("评论", [f"这部电影非常好看我很喜欢{row}" for row in range(N)], "text"),
        ("unit", cycle("gram", "GRAM "), "constant"),
        ("version", cycle(3, 3.0), "constant"),
        ("blank", cycle("", "NA"), "empty"),
    ],
)
def test_a_columns_role_follows_from_its_name_and_values(name, values, role, save):
    dataset = read(save(table(**{name: values, "x": NOISE, "class": LABELS})))
    assert dataset.schema.roles[0] == role
    kept = role not in ("id", "constant", "empty")
    assert dataset.summary()["features"] == 1 + kept
    assert any(note.startswith("Left out") for note in dataset.notes) != kept


def test_measurements_with_many_censored_values_are_not_taken_for_ids(save):
    values = ["<0.01" if row % 8 == 3 else value for row, value in enumerate(NOISE)]
    with pytest.raises(InputError, match=r"line 5, column 'level': '<0.01' is not a number"):
        read(save(table(level=values, x=NOISE, target=LABELS)))


def test_whole_numbers_with_a_frequent_word_are_not_taken_for_ids(save):
    path = save(table(age=["refused" if n % 8 == 3 else 20 + n for n in range(N)], y=LABELS))
    with pytest.raises(InputError, match="line 5, column 'age': 'refused' is not a number"):
        read(path)
    assert roles(read(path, file={"missing": ["refused"]}))["age"] == "number"


@pytest.mark.parametrize("spelling", ["13/02/{}", "13-Feb-{}", "Feb 13, {}"])
def test_two_digits_are_a_year_from_1940_to_2039(spelling, save):
    born = cycle(*map(spelling.format, ("40", "68", "05", "39", "1939")))
    days = read(save(table(born=born, y=LABELS))).number_columns(["born"])[:5, 0]
    assert (np.datetime64("1970-01-01") + days.astype(int)).astype(str).tolist() == [
        f"{year}-02-13" for year in (1940, 1968, 2005, 2039, 1939)
    ]


def test_options_overrule_the_inferred_roles(save):
    path = save(as_csv([HEADER, *customers()]))
    dataset = read(path, categorical=["age"], ignore=["3"], text=["City"], group="customer_id")
    assert list(roles(dataset).values()) == [
        *("group", "category", "ignored", "number", "date", "text", "target")
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "clas"}, "no column 'clas' for --target; did you mean 'class'"),
        ({"ignore": ["99"]}, "no column '99' for --ignore"),
        ({"target": "class", "ignore": ["class"]}, "--target and --ignore both name"),
        ({"ignore": HEADER[1:-1]}, "no column to select from"),
        ({"language": "persain"}, "did you mean 'persian'"),
    ],
)
def test_wrong_options_are_named(options, message, save):
    with pytest.raises(InputError, match=message):
        read(save(as_csv([HEADER, *customers()])), **options)


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"Label": LABELS, "x": NOISE, "sex": cycle("m", "f", "f")}, "Label"),
        ({"x": NOISE, "Survived": cycle(0, 1), "port": cycle(*"SCQ")}, "Survived"),
        ({"x": NOISE, "rooms": cycle(1, 2, 3, 4), "sold": cycle(0, 1)}, "sold"),
        ({"x": NOISE, "flag": cycle(0, 1), "kind": cycle(*"abc")}, "kind"),
        ({"mood": LABELS, "what": [text for _, text in documents(N)]}, "mood"),
        ({"x": NOISE, "sold": cycle(0, 1), "blank": cycle("")}, "sold"),
    ],
)
def test_a_guessed_target_is_announced(columns, target, save):
    dataset = read(save(table(**columns)))
    assert dataset.schema.target == target
    assert f"Took the column {target!r} as the target" in dataset.notes[0]


@pytest.mark.parametrize(
    "columns",
    [
        {"edible": LABELS, "cap": cycle(*"abc"), "habitat": cycle(*"defg")},
        {"x": NOISE, "y": cycle(1, 2, 3), "colour": cycle("red", "blue")},
        {"sex": cycle("m", "f"), "x": NOISE, "price": DISTINCT},
        {"x": NOISE, "label": LABELS, "target": cycle(1, 2, 3), "z": NOISE},
        {"x": NOISE, "z": NOISE, "Class": cycle("eco", "business"), "satisfied": LABELS},
    ],
)
def test_an_unclear_target_is_asked_for(columns, save):
    with pytest.raises(InputError, match="name the column to predict with --target"):
        read(save(table(**columns)))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (cycle("yes", "Yes "), "only one class"),
        ([f"s{row}" for row in range(N)], "60 different values in 60 rows"),
        (cycle(""), "is empty in every row"),
    ],
)
def test_a_target_that_is_no_set_of_classes_is_refused(labels, message, save):
    with pytest.raises(InputError, match=message):
        read(save(table(x=NOISE, target=labels)))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["NA", "None", "null"], ["NA", "None", "null"]),
        (["1", "2", "NA"], ["1", "2", "NA"]),
        (["+1", "-1"], ["+1", "-1"]),
        (["01", "10"], ["01", "10"]),
        (["0.0e+00", "1.0e+00"], ["0.0e+00", "1.0e+00"]),
        (["0.5", "1.0"], ["0.5", "1.0"]),
        (["1", "1", "1.0", "2"], ["1", "2"]),
        (["Spam", "Spam", " spam", "ham.", "ham", "ham"], ["Spam", "ham"]),
        (["a", "A", "b", "B"], ["A", "B", "a", "b"]),
        (["M", "m", "F", "f"], ["F", "M"]),
    ],
)
def test_labels_keep_their_spelling(labels, classes, save):
    dataset = read(save(table(x=NOISE, target=cycle(*labels))))
    assert (sorted(set(dataset.labels)), dataset.n_rows) == (classes, N)


def test_a_label_that_may_mean_no_label_is_pointed_out(save):
    dataset = read(save(table(x=NOISE, target=cycle(0, 1, "NA"))), target="target")
    assert dataset.notes[0].startswith("Took 'NA' for a class")


def test_a_thousand_numbered_classes_are_classes(save):
    rows = [[row / 7, row % 1000] for row in range(5000)]
    assert read(save(as_csv([["x", "class"], *rows]))).summary()["classes"] == 1000


def test_rows_without_a_label_are_counted(save):
    dataset = read(save(table(x=NOISE, target=cycle("a", "b", "", "a", "b", "?"))))
    assert dataset.n_rows == 40
    assert any("20 rows" in note and "first at line 4" in note for note in dataset.notes)


@pytest.mark.parametrize("listed", [-999, -999.0])
def test_infinities_and_listed_numbers_are_missing(listed, save):
    path = save(table(x=cycle(1.5, "inf", listed, 2.5), target=cycle(*"abc")))
    values = read(path, file={"missing": ["-999"]}).raw_columns(["x"])["x"]
    np.testing.assert_array_equal(values[:4], [1.5, np.nan, np.nan, 2.5])


def test_groups_are_coded_and_a_row_without_one_stands_alone(save):
    dataset = read(save(table(who=cycle("p1", "P1 ", "p2", ""), x=NOISE, y=LABELS)), group="who")
    assert dataset.groups[:8].tolist() == [0, 0, 1, 2, 0, 0, 1, 3]


def test_repeated_ids_suggest_grouping(save):
    dataset = read(save(table(patient_id=[row // 5 for row in range(N)], x=NOISE, y=LABELS)))
    assert "--group 'patient_id'" in dataset.notes[-1]


def test_long_and_zero_padded_ids_keep_their_digits(save):
    for ids in ([f"{row:05}" for row in range(N)], [str(10**18 + row) for row in range(N)]):
        assert read(save(table(id=ids, x=NOISE, y=LABELS))).ids.tolist() == ids


def test_row_keys_are_equal_for_equal_features_only(save):
    text = (
        "id,x,z,c,class\n1,0,2,u,a\n2,-0.0,2.0,U,b\n3,2,0,u,a\n4,,2,u,b\n5,NaN,2,u,a\n6,0,2,v,b\n"
    )
    keys = read(save(text)).row_keys()
    assert np.unique(keys, return_counts=True)[1].tolist().count(2) == 2
    assert keys[0] == keys[1] and keys[3] == keys[4]


def test_the_fingerprint_follows_the_content_not_the_saving(save):
    rows = [HEADER, *customers()]
    original = read(save(as_csv(rows))).fingerprint()
    assert read(save(as_csv(rows, delimiter=";"))).fingerprint() == original
    for column, value in ((2, "1.5"), (5, "Oslo"), (6, "leave")):
        changed = [row.copy() for row in rows]
        changed[1][column] = value
        assert read(save(as_csv(changed))).fingerprint() != original


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("row.names", [row for row in range(1, N + 2) if row != 22], "id"),
        ("X", range(1, N + 1), "id"),
        ("Case File No.", range(N, 0, -1), "id"),
        ("accession", 5000 + np.cumsum(CHANCE.integers(1, 5, N)), "id"),
        ("entry", [1000 * (row // 20) + row for row in range(N)], "id"),
        ("line", range(5, 5 * N + 1, 5), "id"),
        ("X", CHANCE.permutation(N), "id"),
        ("X", [*range(30), *range(29, N - 1)], "id"),
        ("PID", DISTINCT, "id"),
        ("x1", sorted(NOISE), "number"),
        ("x1", np.arange(N) + 0.5, "number"),
        ("x1", sorted(CHANCE.integers(18, 90, N)), "number"),
        ("x1", sorted(CHANCE.choice(90_000, N, replace=False)), "number"),
        ("age_years", range(18, 18 + N), "number"),
    ],
)
def test_a_counter_is_an_id_anywhere_but_a_sorted_measurement_is_not(name, values, role, save):
    path = save(table(x=NOISE, **{name: values}, label=sorted(LABELS)))
    assert roles(read(path))[name] == role
    assert roles(read_training(path, Settings(keep=[name])))[name] == "number"


@pytest.mark.parametrize("n_rows", [12, 60, 300, 3000])
@pytest.mark.parametrize("ordered", [False, True])
def test_whole_measurements_of_any_spread_are_seldom_taken_for_counters(n_rows, ordered):
    spreads = np.geomspace(1, 1e7, 300)
    values = np.random.default_rng(n_rows).normal(0, spreads, (n_rows, len(spreads))).round()
    values = np.sort(values, axis=0) if ordered else values
    dataset = read_training(values, Settings(), y=np.arange(n_rows) % 2)
    assert dataset.schema.roles.count("id") <= ordered


def test_keep_makes_a_category_of_an_id_in_words(save):
    path = save(table(user_id=cycle(*"abcde"), x=NOISE, y=LABELS))
    assert roles(read_training(path, Settings(keep=["user_id"])))["user_id"] == "category"


def test_many_levels_that_each_repeat_are_a_category(monkeypatch):
    monkeypatch.setattr("swarm_ray.data.roles._ID_SAMPLE", 200)
    rows = np.arange(1500)
    columns = {"shop": [f"s{row // 3}" for row in rows], "till": [f"t{row}" for row in rows]}
    assert read_training(columns, Settings(), y=rows % 2).schema.roles[:2] == ["category", "id"]


@pytest.mark.parametrize("empty", ["", "NA"])
def test_a_mostly_empty_column_is_never_guessed_to_be_the_target(empty, save):
    path = save(table(x=NOISE, sick=cycle(0, 1), remarks=cycle("check", "redo", *[empty] * 8)))
    with pytest.raises(InputError, match=r"--target; it could be 'sick'$"):
        read(path)


def test_columns_can_be_shown_while_the_target_is_unclear(save):
    path = save(table(PID=DISTINCT, zone=cycle(*"abc"), price=NOISE))
    dataset = read_training(path, Settings(), require_target=False)
    assert roles(dataset) == {"PID": "id", "zone": "category", "price": "number"}
    assert dataset.summary()["target"] is None and "--target" in dataset.notes[0]


@pytest.mark.parametrize(
    "spelling",
    [
        "{0:02}:00:00",
        "{0}:10:00",  # all but midnight could be dates of October 2000
        "{0:02}:{1:02}:{1:02},5",
        "13/03/2024 {0:02}:{1:02}",
        "01.03.24 {0}:{1:02}:00",
        "2024-03-13T{0:02}:{1:02}:00+01:00",
        "13 Mar 2024, {0:02}:{1:02}:30",
    ],
)
def test_a_time_with_dots_is_read_as_with_colons(spelling, save):
    colons = [spelling.format(row % 24, row) for row in range(N)]
    dots = [time.replace(":", ".", 2) for time in colons]
    expected, actual = (read(save(table(at=at, x=NOISE, y=LABELS))) for at in (colons, dots))
    assert roles(actual)["at"] == "date" and actual.fingerprint() == expected.fingerprint()
    # Alone, 10.10.00 would be a date.
    alone = read_new(save(table(at=dots[10:11], x=[0])), actual.schema, labelled=False)
    assert alone.number_columns(["at"]) == expected.number_columns(["at"])[10]


@pytest.mark.parametrize(
    "levels",
    [
        ["10.20.30.1", "10.20.30.2", "10.00.30.17"],
        ["10.15.20", "11.20.31", "14.17.45"],
    ],
)
def test_addresses_and_versions_are_levels(levels, save):
    assert roles(read(save(table(kind=cycle(*levels), y=LABELS))))["kind"] == "category"


def test_dates_with_dots_and_the_month_first_are_not_taken_for_times(save):
    with pytest.raises(InputError, match=r"'01\.13\.24' is not a date"):
        read(save(table(at=[f"01.{row % 28 + 1:02}.24" for row in range(N)], y=LABELS)))


def test_dates_with_dots_that_could_be_times_stay_dates(save):
    firsts = [f"01.{row % 12 + 1:02}.{row // 12 + 20}" for row in range(N)]
    days = read(save(table(at=firsts, y=LABELS))).number_columns(["at"]).ravel()
    assert (
        days == np.arange("2020-01", "2025-01", dtype="M8[M]").astype("M8[D]").astype(int)
    ).all()


@pytest.mark.parametrize("value", ["50", "0", "$2.50", "1.234,50", "2024-03-01"])
def test_one_value_or_a_blank_tells_rows_apart(value, save):
    path = save(table(x=NOISE, fee=cycle(value, value, value, "", value, "-"), z=NOISE, y=LABELS))
    dataset = read(path, target="y")
    encoder, matrix = fit_encoder(dataset, dataset.schema.options)
    assert roles(dataset)["fee"] == "category"
    (column,) = [column for column in matrix.values.T if len(set(column)) == 2]
    assert (column == column[0]).tolist() == cycle(True, True, True, False, True, False)
    new = read_new(path, dataset.schema, labelled=False)
    np.testing.assert_array_equal(encoder.transform(new).values, matrix.values)


@pytest.mark.parametrize(
    ("spelling", "strays"),
    [
        ("{} hp", ["hp"]),
        ("{} hp", ["66.1 kW", "70 kW", "many"]),
        ("{}", ["3.75."]),
        ("{}", ["<0.01", "5 kg"]),
    ],
)
def test_a_few_other_cells_among_numbers_are_missing_and_quoted(spelling, strays, save):
    path = save(table(power=[*map(spelling.format, NOISE[len(strays) :]), *strays], y=LABELS))
    dataset = read(path)
    for rows in (dataset, read_new(path, dataset.schema, labelled=False)):
        expected = NOISE[len(strays) :] + [np.nan] * len(strays)
        np.testing.assert_array_equal(rows.raw_columns(["power"])["power"], expected)
        assert all(repr(stray) in rows.notes[-1] for stray in strays)
    with pytest.raises(InputError, match=f"'{strays[0]}' is not a number"):
        read(path, target="power")


def test_a_word_among_dates_is_missing(save):
    dataset = read(save(table(at=["soon", *np.arange(1, N).astype("M8[D]")], y=LABELS)))
    np.testing.assert_array_equal(dataset.number_columns(["at"])[:3, 0], [np.nan, 1, 2])


@pytest.mark.parametrize("names", [["north", "south", "east"], ["7", "12", "9"]])
def test_groups_keep_their_names(names, save):
    dataset = read(path := save(table(site=cycle(*names), x=NOISE, y=LABELS)), group="site")
    for rows in (dataset, read_new(path, dataset.schema, labelled=True)):
        assert rows.take(np.array([2, 0])).group_names.tolist() == [names[2], names[0]]


def test_any_space_or_none_may_come_before_a_unit(save):
    spaces = cycle(" ", "\u00a0", " ", "")
    power = [f"{value}{space}hp" for value, space in zip(NOISE, spaces, strict=True)]
    assert (
        read(save(table(power=power, y=LABELS))).raw_columns(["power"])["power"].tolist() == NOISE
    )


def test_a_text_gives_terms_only_if_it_is_named_or_alone(save):
    notes = [f"the parcel came {row} days late" for row in range(N)]
    mixed = save(table(note=notes, x=NOISE, label=LABELS))
    alone = save(table(id=DISTINCT, note=notes, label=LABELS), "alone.csv")
    schemas = [each.schema for each in (read(mixed), read(mixed, text=["note"]), read(alone))]
    assert [schema.features["note"] for schema in schemas] == ["text"] * 3
    assert [schema.term_columns for schema in schemas] == [[], ["note"], ["note"]]
    assert [schema.kind for schema in schemas] == ["table", "text", "text"]


def test_a_dotted_time_may_have_a_fraction_of_a_second(save):
    dataset = read(save(table(at=cycle("18.00.00.500", "06.30.00.000"), x=NOISE, label=LABELS)))
    assert dataset.number_columns(["at"])[:2, 0] * 86400 == pytest.approx([64800.5, 23400])
