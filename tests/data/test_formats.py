import gzip
import io
import json
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file, load_iris

from swarm_ray.config import Settings
from swarm_ray.data import read_new, read_training
from swarm_ray.data.dates import spell_date
from swarm_ray.data.formats import content, workbook
from swarm_ray.errors import InputError
from swarm_ray.features import fit_encoder
from tests.data.samples import (
    HEADER,
    as_csv,
    assert_same_data,
    customers,
    documents,
    encoded,
    read,
    roles,
)

CLEAN = as_csv([HEADER, *customers()])
X = scipy.sparse.random(30, 12, density=0.3, format="csr", random_state=0)
Y = np.arange(30) % 3


def frame():
    return pd.read_csv(io.StringIO(CLEAN), parse_dates=["joined"])


def test_parquet_reads_as_its_csv(save, tmp_path):
    shuffled_index = frame().astype({"class": "category"}).set_axis(np.arange(40)[::-1] ** 2)
    shuffled_index.to_parquet(tmp_path / "data.parquet")
    assert_same_data(read(tmp_path / "data.parquet"), read(save(CLEAN)))


def test_a_named_pandas_index_in_parquet_is_an_id(tmp_path):
    path = tmp_path / "data.parquet"
    frame().set_index("income").to_parquet(path)
    assert roles(read(path))["income"] == "id"
    assert roles(read_training(path, Settings(keep=["income"])))["income"] == "number"


def test_a_folder_of_parquet_parts_reads_as_one_table(save, tmp_path):
    save("", "parts/_SUCCESS")
    for part in range(14):
        rows = frame()[3 * part : 3 * part + 3].astype({"age": float if part else int})
        rows.to_parquet(tmp_path / "parts" / f"part.{part}.parquet")
    assert_same_data(read(tmp_path / "parts"), read(save(CLEAN)))
    frame().to_parquet(tmp_path / "by_class", partition_cols=["class"])
    by_class = frame().sort_values("class", kind="stable").to_csv(index=False)
    assert_same_data(read(tmp_path / "by_class"), read(save(by_class)))


def test_parts_that_spark_has_not_committed_are_passed_over(tmp_path):
    for name in ("part-0.parquet", "_temporary/0/part-0.parquet", ".staging/part-0.parquet"):
        (path := tmp_path / "_parts" / name).parent.mkdir(parents=True, exist_ok=True)
        frame().to_parquet(path)
    assert read(tmp_path / "_parts").n_rows == len(pq.read_table(tmp_path / "_parts")) == 40


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
@pytest.mark.parametrize("named", ["", "table", "table/class=stay"])
def test_a_table_whose_log_says_which_parts_count_is_refused(log, kind, named, save, tmp_path):
    frame().to_parquet(tmp_path / "table", partition_cols=["class"])
    save("{}", f"table/{log}")
    with pytest.raises(InputError, match=f"table is a table of {kind}"):
        read(tmp_path / named)


@pytest.mark.parametrize("writer", ["polars", "pandas"])
def test_partitions_give_their_values(writer, tmp_path):
    rows = frame().assign(age=np.arange(40) % 3 * 10).replace("Köln", None)
    if writer == "polars":
        pl.from_pandas(rows).write_parquet(tmp_path / "parts", partition_by=["city", "age"])
    else:
        rows.to_parquet(tmp_path / "parts", partition_cols=["city", "age"])
    dataset = read(tmp_path / "parts", target="class")
    columns = dataset.raw_columns(["income", "city", "age"])
    assert sorted(zip(*columns.values(), strict=True)) == sorted(
        rows[list(columns)].fillna("").itertuples(index=False)
    )


def test_sparks_timestamps_may_be_in_any_year(tmp_path):
    ends = [datetime(1500, 1, 1), datetime(2024, 5, 6), datetime.max, datetime(9999, 12, 31)]
    rows = pa.table({"end": ends * 10, "label": ["a", "b"] * 20})
    pq.write_table(rows, tmp_path / "data.parquet", use_deprecated_int96_timestamps=True)
    days = read(tmp_path / "data.parquet").number_columns(["end"])[:4, 0]
    assert [spell_date(day)[:10] for day in days] == [str(end.date()) for end in ends]


@pytest.mark.parametrize("kind", ["file", "folder", "arrow"])
@pytest.mark.parametrize("levels", [[30, 10, 20], ["30", "10", "20"]])
def test_a_categorical_of_numbers_stays_a_category(kind, levels, tmp_path):
    rows = frame().assign(city=pd.Categorical(np.resize(levels, 40)))
    rows.to_parquet(path := tmp_path / "data.parquet")
    source = {"file": path, "folder": tmp_path, "arrow": pa.table(rows)}[kind]
    dataset = read_training(source, Settings())
    assert dataset.cells["city"].strings()[:3].tolist() == ["30", "10", "20"]


@pytest.mark.parametrize("writer", ["sav", "dta"])
@pytest.mark.parametrize("n_codes", [3, 30])
def test_value_labels_in_new_rows_follow_the_training_data(writer, n_codes, tmp_path):
    def saved(name, **columns):
        named = {code: f"place {code}" for code in range(n_codes)}
        labels = {"town": named, "scale": {0: "never"}, "code": {0: "none"}}
        write = getattr(pyreadstat, f"write_{writer}")
        labels |= {"label": {0: "no", 1: "yes"}}
        write(pd.DataFrame(columns), str(tmp_path / name), variable_value_labels=labels)
        return tmp_path / name

    codes = np.arange(120) % n_codes
    path = saved("train", town=codes, scale=codes, code=codes, label=np.arange(120) % 2)
    schema = read(path, categorical=["code"]).schema
    path = saved("new", town=[1, 99], scale=[0, 0], code=[0, 0], label=[1, 9])
    new = read_new(path, schema, labelled=True)
    columns = {name: list(values) for name, values in new.raw_columns(schema.features).items()}
    assert columns == {"town": ["place 1", "99"], "scale": [0, 0], "code": ["0", "0"]}
    assert new.labels.tolist() == ["yes", "9"]


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_reading_leaves_the_programs_state_alone(save):
    script = f"""
import csv, resource, sys
from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_training
resource.setrlimit(resource.RLIMIT_AS, (2**40, -1))
sys.addaudithook(lambda event, args: event in ("ctypes.dlsym", "os.putenv") and print(args))
read_training({save(CLEAN)!r}, DataOptions())
print(csv.field_size_limit())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "131072\n"


@pytest.mark.parametrize("writer", ["sav", "dta", "old dta"])
def test_spss_and_stata_files_read_as_their_csv(writer, save, tmp_path):
    path = tmp_path / "data"
    coded = frame().assign(**{"class": np.arange(40) % 2})
    labels = {"class": {0: "stay", 1: "leave"}, "age": {18: "youngest"}}
    if writer == "old dta":
        coded = coded.rename(columns={"class": "label"}).replace("Köln", "Koln")
        coded.to_stata(
            path, write_index=False, value_labels={"label": labels["class"]}, version=114
        )
    else:
        getattr(pyreadstat, f"write_{writer}")(coded, str(path), variable_value_labels=labels)
    assert_same_data(read(path), read(save(CLEAN)))


def test_parquet_times_in_nanoseconds_need_no_pandas(tmp_path):
    times = pd.to_datetime(np.arange(40) * (86400 * 10**9 + 1), unit="ns")
    frame().assign(joined=times).to_parquet(tmp_path / "data.parquet")
    script = f"""
import sys
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ImportError(name)
sys.meta_path.insert(0, NoPandas())
from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_training
dataset = read_training({str(tmp_path / "data.parquet")!r}, DataOptions())
print(dataset.number_columns(["joined"])[:3].tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "[[0.0], [1.0], [2.0]]"


@pytest.mark.parametrize("lines", [True, False])
def test_json_reads_as_its_csv(lines, save):
    text = frame().to_json(orient="records", lines=lines, date_format="iso", indent=2 * (not lines))
    assert_same_data(read(save(text, "data.json")), read(save(CLEAN)))


@pytest.mark.parametrize("orient", ["columns", "split"])
def test_json_that_is_not_a_record_a_row_is_explained(orient, save):
    with pytest.raises(InputError, match="is one JSON object"):
        read(save(frame().to_json(orient=orient, date_format="iso")))


def test_nested_json_is_flattened_and_a_bad_line_is_named(save):
    lines = [json.dumps({"a": {"b": n / 3}, "v": [n % 5, n % 7], "label": n % 2}) for n in range(9)]
    assert read(save("\n".join(lines))).schema.names == ["a.b", "v.1", "v.2", "label"]
    lines[4] = lines[4][:-3]
    with pytest.raises(InputError, match="line 5: not a JSON record"):
        read(save("\n".join(lines)))


def test_a_workbook_with_a_title_a_cover_sheet_and_merged_labels_reads_as_its_csv(save, tmp_path):
    rows = sorted(customers(), key=lambda row: row[-1])
    book = openpyxl.Workbook()
    for line in ("About", "these", "data"):
        book.active.append([line])
    sheet = book.create_sheet("Data")
    for row in [[], [None, "Our customers"], [], [None, *HEADER]]:
        sheet.append(row)
    for row in rows:
        numbers = [float(cell) if cell else None for cell in row[:4]]
        sheet.append([None, *numbers, date.fromisoformat(row[4]), *row[5:]])
    sheet.merge_cells("H5:H24")
    book.save(tmp_path / "data.xlsx")
    dataset = read(tmp_path / "data.xlsx")
    assert_same_data(dataset, read(save(as_csv([HEADER, *rows]))))
    assert "largest sheet" in dataset.notes[0]
    with pytest.raises(InputError, match="no sheet 'Other'; it has 'Sheet', 'Data'"):
        read(tmp_path / "data.xlsx", file={"sheet": "Other"})


@pytest.mark.parametrize("name", ["customers.xls", "customers.ods"])
def test_other_workbooks_read_as_their_csv(name, save):
    """The files hold `frame()`, as xlwt and odfpy write it."""
    assert_same_data(read(Path(__file__).parent / "workbooks" / name), read(save(CLEAN)))


@pytest.mark.parametrize("stray", ["AZ1048576", "XFD1048576", "XFD900"])
def test_a_far_stray_cell_and_a_chart_sheet_are_passed_over(stray, save, tmp_path):
    frame().to_excel(tmp_path / "data.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "data.xlsx")
    book.active[stray] = "x"
    book.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.BarChart())
    book.save(tmp_path / "data.xlsx")
    dataset = read(tmp_path / "data.xlsx")
    assert_same_data(dataset, read(save(CLEAN)))
    assert dataset.schema.names == HEADER and "1 stray cell" in dataset.notes[0]


def test_a_workbook_that_is_too_large_is_refused_before_it_is_opened(tmp_path, monkeypatch):
    frame().to_excel(tmp_path / "data.xlsx")
    monkeypatch.setattr(workbook, "_BYTES_A_CELL", 2**50)
    with pytest.raises(InputError, match="more than fits in this process's memory"):
        read(tmp_path / "data.xlsx")
    monkeypatch.setattr(content, "MAX_BYTES", (tmp_path / "data.xlsx").stat().st_size)
    with pytest.raises(InputError, match="the limit"):
        read(tmp_path / "data.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_packed_file_that_cannot_fit_in_memory_is_refused(save):
    path = save(gzip.compress(b"1,2\n" * 2**22) * 100)
    script = f"""
import resource, psutil
from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_training
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**28, -1))
read_training({path!r}, DataOptions())
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "InputError" in printed and "more than fits in this process's memory" in printed


def test_arff_may_have_tabs_and_trailing_comments(save):
    header = (
        "@relation r\n@attribute\tx\treal % it's\n@attribute c {'5 %'\tb} % two\n@data % rows\n"
    )
    dataset = read(save(header + "1.5\t'5 %' % it's one\n2.5,\tb\t% another\n" * 2))
    assert dataset.labels.tolist() == ["5 %", "b"] * 2
    assert encoded(dataset).ravel().tolist() == [1.5, 2.5] * 2


def test_dense_arff_keeps_its_declared_types(save):
    header = """% a comment
@RELATION\tsome things
@attribute 'the size' integer
@attribute grade{1,2,3}
@attribute day date "yyyy-MM-dd"
@attribute kind {'a b',c}
@data
"""
    dataset = read(save(header + "1.5,1,2024-01-02,'a b'\n?,2,2024-01-03,c\n3,3,?,c\n" * 4))
    assert roles(dataset) == {
        "the size": "number",
        "grade": "category",
        "day": "date",
        "kind": "target",
    }
    np.testing.assert_array_equal(
        dataset.raw_columns(["the size"])["the size"][:3], [1.5, np.nan, 3]
    )
    with pytest.raises(InputError, match="line 9: not valid ARFF"):
        read(save(header + "1,1,?,c\n1,7,?,c\n"))


def test_sparse_arff_stays_sparse_and_an_omitted_label_is_the_first(save):
    attributes = "".join(f"@attribute w{column} numeric\n" for column in range(12))
    rows = [
        [f"{column} {value}" for column, value in zip(row.indices, row.data, strict=True)]
        + [f"12 {'abc'[label]}"] * bool(label)
        for row, label in zip(X, Y, strict=True)
    ]
    body = "".join("{" + ", ".join(row) + "}\n" for row in rows)
    dataset = read(save(f"@relation r\n{attributes}@attribute class {{a,b,c}}\n@data\n{body}"))
    assert dataset.schema.sparse
    assert dataset.labels.tolist() == ["abc"[label] for label in Y]
    np.testing.assert_array_equal(encoded(dataset), X.toarray())


@pytest.mark.parametrize("zero_based", [True, False])
def test_svmlight_stays_sparse(zero_based, tmp_path):
    path = str(tmp_path / "data")
    dump_svmlight_file(X, Y, path, zero_based=zero_based, comment="made here", query_id=Y)
    dataset = read(path)
    assert fit_encoder(dataset, dataset.schema.options)[1].is_sparse
    assert dataset.labels.tolist() == list(map(str, Y))
    np.testing.assert_allclose(encoded(dataset), X.toarray())


def test_svmlight_matches_new_rows_by_index_however_large(save):
    training = read(save("+1 3:1 4000000000:2\n-1 7:5\n+1 9:1\n-1 11:1\n"))
    encoder, _ = fit_encoder(training, training.schema.options)
    new = read_new(save("1 5:9 4000000000:3\n7:2\n", "new"), training.schema, labelled=False)
    assert encoder.names == ["3", "7", "9", "11", "4000000000"]
    assert encoder.transform(new).values.toarray().tolist() == [[0, 0, 0, 0, 3], [0, 2, 0, 0, 0]]
    assert new.labels.tolist() == ["+1", ""]


@pytest.mark.parametrize(
    "wrong", ["1 2:x", "1 2:1 3", "1 2:1 2:3", "1,2 1:1", "1 -2:1", "1 2:3:4 5"]
)
def test_a_bad_svmlight_line_is_named(wrong, save):
    with pytest.raises(InputError, match="line 4"):
        read(save(f"1 1:1\n2 2:1\n1 1:2\n{wrong}\n2 1:3\n"))


@pytest.mark.parametrize("features", [X, X.toarray(), X.toarray().T])
def test_mat_files(features, tmp_path):
    labels = np.array(["low", "middle", "high"], dtype=object)[Y]
    scipy.io.savemat(tmp_path / "data.mat", {"fea": features, "gnd": labels})
    dataset = read(tmp_path / "data.mat")
    assert dataset.schema.sparse == scipy.sparse.issparse(features)
    assert dataset.labels.tolist() == labels.tolist()
    np.testing.assert_array_equal(encoded(dataset), X.toarray())


@pytest.mark.parametrize(
    ("stored", "version"),
    [
        ({"X": X.toarray(), "y": Y}, "4"),
        ({"X": X, "y": Y}, "4"),
        ({"study": {"X": X.toarray(), "y": Y}}, "5"),
        ({"outer": {"inner": {"data": X}, "labels": Y}}, "5"),
        ({"table": {**{f"f{n}": x for n, x in enumerate(X.toarray().T)}, "label": Y}}, "5"),
    ],
)
def test_old_mat_files_and_structs(stored, version, tmp_path):
    scipy.io.savemat(tmp_path / "data.mat", stored, format=version)
    dataset = read(tmp_path / "data.mat")
    assert dataset.labels.tolist() == list(map(str, Y))
    np.testing.assert_array_equal(encoded(dataset), X.toarray())


def test_npz_files_dense_and_sparse(tmp_path):
    names = [f"gene{column}" for column in range(12)]
    np.savez(tmp_path / "dense.npz", X=X.toarray(), y=Y, feature_names=names)
    parts = {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape}
    np.savez(tmp_path / "sparse.npz", labels=Y, **parts)
    dense, sparse = read(tmp_path / "dense.npz"), read(tmp_path / "sparse.npz")
    assert list(dense.schema.features) == names and sparse.schema.sparse
    assert_same_data(sparse, dense)
    assert (sparse.row_keys() == dense.row_keys()).all()


@pytest.mark.parametrize("labels", [{"Y": np.eye(3)[Y]}, {"first": Y, "second": Y % 2}])
def test_a_feature_never_stands_in_for_labels_that_are_unclear(labels, tmp_path):
    np.savez(tmp_path / "data.npz", X=np.c_[X.toarray(), Y % 2], **labels)
    with pytest.raises(InputError, match="beside X; the labels must be one vector"):
        read(tmp_path / "data.npz")


def test_npz_files_are_never_unpickled(tmp_path):
    np.savez(tmp_path / "data.npz", X=X.toarray(), y=Y.astype(object))
    with pytest.raises(InputError, match="Object arrays cannot be loaded"):
        read(tmp_path / "data.npz")


def test_quotes_and_tabs_are_text_in_a_corpus(save):
    rows = documents()
    rows[2][1], rows[6][1] = '"an open quote in this line', 'and here\tit would close"'
    rows[8][1] = "a line separator \u2028 and a form feed \f are no line ends"
    dataset = read(save("".join(f"{label}\t{text}\r\n" for label, text in rows)))
    assert dataset.raw_columns(["2"])["2"].tolist() == [text for _, text in rows]
    assert dataset.schema.kind == "text"


def test_a_corpus_line_without_a_tab_is_named(save):
    lines = ["\t".join(row) for row in documents()]
    lines.insert(7, "the rest of a wrapped document")
    with pytest.raises(InputError, match="line 8: no tab between label and text"):
        read(save("\n".join(lines)))


def test_a_corpus_reads_the_same_in_every_form(save, tmp_path):
    rows = sorted(documents())
    plain = read(save(as_csv(rows, delimiter="\t")))
    for number, (label, text) in enumerate(rows):
        save(text.encode("utf-16"), f"folder/{label}/{number:02}.txt")
    save("litter", "folder/sport/.DS_Store")
    save("about the data", "folder/README")
    broken = [[label, text.replace(" and ", "\nand ")] for label, text in rows]
    forms = [
        as_csv([["label", "text"], *rows], delimiter="\t"),
        as_csv([["topic", "story"], *rows], delimiter="\t"),
        as_csv(broken, delimiter="\t"),
        as_csv([["text", "label"], *[row[::-1] for row in broken]]),
        as_csv(rows),
        "\n".join(json.dumps({"text": text, "label": label}) for label, text in rows),
    ]
    for form in forms:
        assert_same_data(read(save(form)), plain)
    assert_same_data(read(tmp_path / "folder"), plain)


def test_folders_of_splits_are_not_classes(save, tmp_path):
    for number, (label, text) in enumerate(documents()):
        save(text, f"set/{['Train', 'test_set'][number > 20]}/{label}/{number}.txt")
        save(text, f"travel/{['train', 'test'][label == 'sport']}/{number}.txt")
    with pytest.raises(InputError, match="'Train', 'test_set', which are splits"):
        read(tmp_path / "set")
    assert read(tmp_path / "travel").schema.classes == ["test", "train"]


def test_examples_are_scikit_learns_sets():
    np.testing.assert_array_equal(encoded(read("example:iris")), load_iris().data)
    with pytest.raises(InputError, match="choose from example:breast_cancer"):
        read("example:diabetes")


@pytest.mark.parametrize(
    ("name", "rows", "features", "classes", "target"),
    [
        ("wine.data", 178, 13, 3, "1"),
        ("breast-cancer-wisconsin.data", 699, 9, 2, "11"),
        ("credit-g.arff", 1000, 20, 2, "class"),
        ("vote.arff", 435, 16, 2, "Class"),
        ("training.vector.ig0.arff", 201, 200, 2, "@@class@@"),
        ("kdd_SyskillWebert-Sheep.arff", 65, 1, 2, "class"),
        ("heart_scale", 270, 13, 2, "label"),
        ("winequality-red.csv", 1599, 11, 6, "quality"),
        ("titanic.csv", 891, 10, 2, "Survived"),
        ("temperat.csv", 35, 16, 4, "Région"),
        ("Cryotherapy.xlsx", 90, 6, 2, "Result_of_Treatment"),
        ("lung_small.mat", 73, 325, 7, "Y"),
        ("../text/sms_spam.tsv", 5574, 1, 2, "1"),
        ("../tables/zoo.csv", 101, 16, 7, "class"),
    ],
)
def test_real_files_read_as_they_are(name, rows, features, classes, target, shared_data):
    summary = read(shared_data / "as-saved" / name).summary()
    found = [summary[key] for key in ("rows", "features", "classes", "target")]
    assert found == [rows, features, classes, target]
