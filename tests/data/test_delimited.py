import bz2
import csv
import gzip
import io
import lzma
import unicodedata
import zipfile
from datetime import date

import numpy as np
import pytest

from swarm_ray.data import read_new, table
from swarm_ray.data.formats import compiled, content, delimited, parsing
from swarm_ray.errors import InputError
from tests.data.samples import (
    HEADER,
    as_csv,
    assert_same_data,
    customers,
    read,
    respelled,
    roles,
)

ROWS = customers()
CLEAN = as_csv([HEADER, *ROWS])


@pytest.fixture(params=["numpy", "arrow", "csv module"])
def any_reader(request, monkeypatch):
    if request.param == "arrow":
        monkeypatch.setattr(compiled, "ARROW_FROM_BYTES", 0)
        monkeypatch.setattr(compiled, "ARROW_FROM_BYTES_A_COLUMN", 0)
        monkeypatch.setattr(delimited, "PIECE_BYTES", 100)
        monkeypatch.setattr(delimited, "PIECE_BYTES_A_COLUMN", 0)
        monkeypatch.setattr(content, "ON_DISK_FROM_BYTES", 1)
    elif request.param == "csv module":
        monkeypatch.setattr(delimited, "read_regular", lambda *arguments: None)
        monkeypatch.setattr(parsing, "_CHUNK", 50)


def numbers_as(respell, **dialect):
    return as_csv([HEADER, *respelled(ROWS, {2, 3}, respell)], **dialect)


def dates_as(pattern):
    return as_csv(
        [HEADER, *respelled(ROWS, {4}, lambda day: f"{date.fromisoformat(day):{pattern}}")]
    )


def continental(number):
    return f"{float(number):,}".translate(str.maketrans(",.", ".,"))


def zipped(text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("data.csv", text)
    return archive.getvalue()


SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "tabs": as_csv([HEADER, *ROWS], delimiter="\t"),
    "semicolons": as_csv([HEADER, *ROWS], delimiter=";"),
    "bars": as_csv([HEADER, *ROWS], delimiter="|"),
    "spaces": as_csv([HEADER, *[[cell or "NA" for cell in row] for row in ROWS]], delimiter=" "),
    "all quoted": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "single quotes": as_csv([HEADER, *ROWS], quotechar="'"),
    "space after commas": as_csv([HEADER, *ROWS], delimiter="|", quoting=csv.QUOTE_ALL).replace(
        "|", ", "
    ),
    "excel's hint": "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "title": "Customers of 2024\n\n" + CLEAN,
    "padded title": "Customers,,,,,,\nExported:,2024-01-31,,,,,\n,,,,,,\n" + CLEAN,
    "comments": "# made by a script, at night\n# a, b, c, d, e, f, g\n" + CLEAN,
    "group names": "Who,,Money,,Other,,\n" + CLEAN,
    "units": as_csv([HEADER, ["", "years", "EUR", "-", "", "", ""], *ROWS]),
    "empty rows": as_csv([HEADER, *ROWS[:9], [], [""] * 7, ["  "], *ROWS[9:], [""] * 7, []]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "footnote": CLEAN + "\nSource: our own records\n",
    "totals": CLEAN + "Total,1900,2000000,3.2,,,\n",
    "two files joined": as_csv([HEADER, *ROWS[:20], HEADER, *ROWS[20:]]),
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "separator ends each row": as_csv([HEADER, *[[*row, ""] for row in ROWS]]),
    "R's row names": as_csv([HEADER, *[[n, *row] for n, row in enumerate(ROWS, 1)]]),
    "pandas' index": as_csv([["", *HEADER], *[[n, *row] for n, row in enumerate(ROWS)]]),
    "no header": as_csv(ROWS).replace("\n1", "\nC1").replace("1", "C1", 1),
    "NA": as_csv([HEADER, *[[cell or "NA" for cell in row] for row in ROWS]]),
    "question marks": as_csv([HEADER, *[[cell or " ?" for cell in row] for row in ROWS]]),
    "decimal commas": numbers_as(lambda number: number.replace(".", ","), delimiter=";"),
    "quoted decimal commas": numbers_as(lambda number: number.replace(".", ",")),
    "thousands": numbers_as(lambda number: f"{float(number):,}"),
    "continental thousands": numbers_as(continental, delimiter=";"),
    "money": numbers_as(lambda number: f"${number}"),
    "accountants' minus": numbers_as(lambda n: f"({n[1:]})" if n[0] == "-" else n),
    "day first": dates_as("%d/%m/%Y"),
    "month first": dates_as("%m/%d/%y"),
    "dotted dates": dates_as("%d.%m.%Y"),
    "month names": dates_as("%d %b %Y"),
    "midnight": dates_as("%Y-%m-%dT00:00:00Z"),
    "padded labels": CLEAN.replace(",stay\n", ", stay \n", 3),
    "a label in capitals": CLEAN.replace(",stay\n", ",STAY\n", 2).replace("Köln", "köln", 1),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(how, save, any_reader):
    clean, saved = read(save(CLEAN, "clean.csv")), save(SAVED[how])
    assert_same_data(read(saved), clean)
    if how != "no header":
        as_test_file = read_new(saved, clean.schema, labelled=True)
        assert (as_test_file.row_keys() == clean.row_keys()).all()


def test_values_are_those_in_the_file(save, any_reader):
    dataset = read(save(CLEAN))
    columns = dataset.raw_columns(["income", "score", "city", "joined"])
    assert columns["income"].tolist() == [float(row[2]) for row in ROWS]
    np.testing.assert_array_equal(columns["score"], [float(row[3] or "nan") for row in ROWS])
    assert columns["city"].tolist() == [row[5] for row in ROWS]
    assert columns["joined"].tolist() == [row[4] for row in ROWS]
    assert dataset.ids.tolist() == [row[0] for row in ROWS]
    days = [(date.fromisoformat(row[4]) - date(1970, 1, 1)).days for row in ROWS]
    assert dataset.number_columns(["joined"]).ravel().tolist() == days


@pytest.mark.parametrize("any_reader", ["numpy", "arrow"], indirect=True)
def test_a_regular_file_never_needs_the_csv_module(save, any_reader, monkeypatch):
    rows = [[f"S{row}", row / 4, ["a,b", "c\nd"][row % 2], "xy"[row % 2]] for row in range(50)]
    monkeypatch.delattr(delimited, "parse_rows")
    dataset = read(
        save("A title\r" + as_csv([["id", "x", "kind", "class"], *rows[:9], [], *rows[9:]]))
    )
    assert dataset.raw_columns(["x"])["x"].tolist() == [row[1] for row in rows]
    assert dataset.take(np.array([40, 2])).ids.tolist() == ["S40", "S2"]


def test_bzip2_is_recognised_at_any_level(save):
    assert_same_data(read(save(bz2.compress(CLEAN.encode(), 1))), read(save(CLEAN)))


def test_a_zipped_folder_of_one_file_is_opened(save, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        for name in ("data/", "data/.DS_Store", "__MACOSX/data/._a.csv"):
            archive.writestr(name, "")
        archive.writestr("data/a.csv", CLEAN)
    assert_same_data(read(tmp_path / "data.zip"), read(save(CLEAN)))


def test_a_zip_archive_of_one_file_is_opened(save):
    assert_same_data(read(save(zipped(CLEAN), "data.zip")), read(save(CLEAN)))


@pytest.mark.parametrize("fields", [6, 8])
@pytest.mark.parametrize("line", [2, 17, 41])
def test_a_ragged_row_is_named_by_its_line(line, fields, save, any_reader):
    rows = [HEADER, *ROWS]
    rows[line - 1] = [*rows[line - 1], "1"][:fields]
    with pytest.raises(InputError, match=f"line {line}: {fields} fields, but the header has 7"):
        read(save(as_csv(rows)))


@pytest.mark.parametrize(
    "text",
    [
        "a,b,class\n1,2,x,1\n3,4,y,9\n5,6,x,1\n",
        "a,2\n" + "a,1.5,2.5,1,2\nb,2.5,3.5,2,1\n" * 4,
        "size,class\n" + "1.5,2.5,1,2,a\n2.5,3.5,2,1,b\n" * 4,
        "name,x,class\n" + "Ann Lee,1.5,a\nBo Roy,2.5,b\n" * 4 + "Cy Mo",
    ],
)
def test_a_damaged_first_or_last_line_is_not_taken_for_a_title_or_a_note(text, save):
    with pytest.raises(InputError, match=r"line \d+: \d fields?, but"):
        read(save(text))


def test_line_numbers_count_titles_blank_lines_and_breaks_in_cells(save, any_reader):
    rows = [row.copy() for row in ROWS]
    rows[1][5], rows[30][2] = "New\nYork", "lots"
    with pytest.raises(InputError, match="line 36, column 'income': 'lots' is not a number"):
        read(save(as_csv([["A title"], [], HEADER, [], *rows])), target="income")


def test_a_stray_word_far_below_the_first_rows_is_found(save, any_reader):
    rows = [[f"{row / 7:.4f}", row % 13, "ab"[row % 2]] for row in range(1500)]
    rows[1400][0] = "broken"
    path = save(as_csv([["x", "z", "class"], *rows]))
    dataset = read(path)
    assert "'broken' in 'x'" in dataset.notes[-1]
    values = dataset.raw_columns(["x"])["x"]
    np.testing.assert_array_equal(values, [float(row[0].replace("broken", "nan")) for row in rows])


@pytest.mark.parametrize("column", [5, 6])
def test_an_unclosed_quote_does_not_swallow_rows(column, save, any_reader):
    lines = as_csv([HEADER, *respelled(ROWS, {5}, lambda city: city[:4])]).splitlines()
    cells = lines[30].split(",")
    cells[column] = '"' + cells[column]
    lines[30] = ",".join(cells)
    with pytest.raises(InputError, match="line 31: a quote is not closed"):
        read(save("\n".join(lines)))


def test_quotes_are_text_in_a_tab_separated_file_that_does_not_quote(save, any_reader):
    lines = [f'{row}.5\t"{"big" if row % 3 else "small"} one\t{"ab"[row % 2]}' for row in range(30)]
    assert read(save("\n".join(["size\tnote\tclass", *lines]))).n_rows == 30


def test_ambiguous_numbers_and_dates_are_asked_about(save):
    rows = [
        [f"{row + 1},{row + 200}", f"{row % 12 + 1}/02/2024", "ab"[row % 2]] for row in range(24)
    ]
    path = save(as_csv([["amount", "day", "class"], *rows]))
    with pytest.raises(InputError, match="line 2, column 'amount': the comma in '1,200'"):
        read(path)
    with pytest.raises(InputError, match="line 2, column 'day': '1/02/2024' may have its day"):
        read(path, file={"decimal": "point"})
    one = read(path, file={"decimal": "point", "dates": "day-first"})
    other = read(path, file={"decimal": "comma", "dates": "month-first"})
    assert one.number_columns(["amount", "day"])[0].tolist() == [1200, 19754]
    assert other.number_columns(["amount", "day"])[0].tolist() == [1.2, 19724]


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("0,1,2\n" + "1.5,2.5,0\n3.5,4.5,1\n" * 3, ["0", "1", "2"], 6),
        ("400,410,class\n" + "1.5,2.5,a\n3.5,4.5,b\n" * 3, ["400", "410", "class"], 6),
        ("x,o,yes\no,b,no\nb,o,no\n" * 3, ["1", "2", "3"], 9),
        ("left,right,won\n" + "x,o,yes\no,b,no\nb,o,no\n" * 3, ["left", "right", "won"], 9),
        ("?,2.5,a\n" + "1.5,2.5,a\n3.5,4.5,b\n" * 3, ["1", "2", "3"], 7),
        ("c. 2,2.5,a\n" + "1.5,2.5,a\n3.5,4.5,b\n" * 3, ["1", "2", "3"], 7),
        ("a,a,,class\n" + "1.5,2.5,1,a\n3.5,4.5,1.5,b\n" * 3, ["a", "a (2)", "3", "class"], 6),
        ("  1.5   22.5  a\n 13.5    4.5  b\n" * 3, ["1", "2", "3"], 6),
    ],
)
def test_a_header_is_told_from_a_first_row(text, names, n_rows, save):
    dataset = read(save(text), target=names[-1])
    assert (dataset.schema.names, dataset.n_rows) == (names, n_rows)


def test_points_between_semicolons_may_mark_thousands(save):
    path = save("u;v;pay;class\n" + "1;2;950;a\n2;1;1.050;b\n" * 3)
    with pytest.raises(InputError, match=r"the point in '1\.050' may mark thousands"):
        read(path)
    for mark, pay in (("comma", 1050), ("point", 1.05)):
        assert read(path, file={"decimal": mark}).number_columns(["pay"])[1] == pay


def test_the_header_setting_overrules_the_guess(save):
    path = save("7,9,0\n" + "1.5,2.5,0\n3.5,4.5,1\n" * 3)
    assert read(path).n_rows == 7
    assert list(roles(read(path, file={"header": True}))) == ["7", "9", "0"]


@pytest.mark.parametrize(
    ("encoding", "options", "city"),
    [
        ("cp1256", {"language": "persian"}, "تهران"),
        ("cp1251", {"language": "ru"}, "Москва"),
        ("shift_jis", {"file": {"encoding": "shift_jis"}}, "東京"),
        ("utf-8", {}, "ЯLAND øC"),
        ("utf-8", {}, "40 ℃ ± 5 µm ✅"),
    ],
)
def test_legacy_encodings_follow_the_language_or_the_setting(encoding, options, city, save):
    dataset = read(save(CLEAN.replace("Köln", city).encode(encoding)), **options)
    assert city in dataset.raw_columns(["city"])["city"]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"", "is empty"),
        (b"a,b,class\n", "has a header but no rows"),
        (bytes(range(256)) * 4, "is not text"),
        (gzip.compress(CLEAN.encode())[:-30], "cannot read"),
        (b"1.5\n2.5\n", "has only the column"),
    ],
)
def test_what_is_no_table_is_refused(saved, message, save):
    with pytest.raises(InputError, match=message):
        read(save(saved))


def test_a_missing_file_is_named_with_its_likely_spelling(save):
    with pytest.raises(InputError, match=r"dta.csv: no such file.*did you mean 'data.csv'"):
        read(save(CLEAN).replace("data.csv", "dta.csv"))


def test_input_past_a_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="over the limit"):
        read(save(CLEAN))
    monkeypatch.setattr(content, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit"):
        read(save(gzip.compress(b"1,2\n" * 1000)))


NAMES = ["batch", "mass", "span", "sick"]
MEASURED = [[row % 5, row / 4, 9 - row / 8, row % 2] for row in range(12)]


@pytest.mark.parametrize("above", [["", 1, 2, 3], [0, 1, 2, 3], ["", "X1", "X2", "Y"]])
@pytest.mark.parametrize("options", [{}, {"target": "sick"}, {"file": {"header_row": 2}}])
def test_numbers_or_codes_above_the_header_are_passed_over_with_a_note(above, options, save):
    path = save(as_csv([above, NAMES, *MEASURED]))
    dataset = read(path, **options)
    assert (dataset.schema.names, dataset.n_rows) == (NAMES, 12)
    assert dataset.notes[0].startswith("Took line 2 of")
    assert (read_new(path, dataset.schema, labelled=True).row_keys() == dataset.row_keys()).all()


def test_the_target_or_the_setting_chooses_between_two_rows_of_names(save):
    codes = ["X0", "X1", "X2", "Y"]
    path = save(as_csv([["A title"], codes, NAMES, *MEASURED]))
    assert read(path, target="sick").schema.names == NAMES
    assert read(path, file={"header_row": 3}).schema.names == NAMES
    coded = read(path, target="Y")
    assert coded.schema.names == codes and "passed over the row 'batch'" in coded.notes[0]
    with pytest.raises(InputError, match="no names in line 99"):
        read(path, file={"header_row": 99})


def test_a_header_whose_words_are_also_values_is_found(save):
    names = [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    rows = [
        [["", "not "][(n + at) % 3 == 0] + name for at, name in enumerate(names)] for n in range(9)
    ]
    assert read(save(as_csv([names, *rows])), target="wordm").schema.names == names
    with_age = [
        [*row[:13], age, *row[13:]]
        for row, age in zip([names, *rows], ["age", *range(9)], strict=True)
    ]
    assert read(save(as_csv(with_age)), target="1").schema.has_header


def test_a_large_packed_file_is_measured_and_then_read(save, monkeypatch):
    monkeypatch.setattr(content, "_UNPACKED_AT_ONCE", 100)
    for packed in (gzip.compress(CLEAN.encode()), lzma.compress(CLEAN.encode())):
        assert_same_data(read(save(packed, "packed")), read(save(CLEAN)))
    assert_same_data(read(save(zipped(CLEAN), "data.zip")), read(save(CLEAN)))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("large", [False, True])
def test_a_packed_file_past_the_limit_is_refused_from_its_start(pack, large, save, monkeypatch):
    """Its end is damaged, which would be another error if it were unpacked that far."""
    monkeypatch.setattr(content, "MAX_BYTES", 2**27)
    monkeypatch.setattr(content, "_PROJECTED_FROM", 0)
    monkeypatch.setattr(content, "ON_DISK_FROM_BYTES", 1 if large else 2**40)
    records = pack(b'{"x": 1, "label": "a"}\n' * 2**14)
    with pytest.raises(InputError, match="the limit"):
        read(save(records * 100 + bytes(range(256)) * 2**13))
