import csv
import random
import tracemalloc

import pytest

from swarm_ray.files.spreadsheet import write_csv


def read_back(path, header, rows):
    write_csv(path, header, rows)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+cmd|x!A0", "@x", " =A1", "-2+3", "+-A1", "-rand()", "\tx", "-a\n=b"]
    others = ["-1", "+1", "-0.5e3", "a,b", -2.5, float("nan")]
    found = read_back(tmp_path / "a.csv", ["=name"], ([cell] for cell in formulas + others))
    assert [cell for [cell] in found] == [
        *(f"'{cell}" for cell in ["=name", *formulas]),
        *["-1", "+1", "-0.5e3", "a,b", "-2.5", ""],
    ]


def test_labels_of_signs_and_words_are_written_as_they_are(tmp_path):
    labels = ["+", "-", "++", "+ve", "-ve", "+/-", "-/-", "-ve control", "+négatif"]
    write_csv(tmp_path / "a.csv", ["prediction"], ([label] for label in labels))
    assert (tmp_path / "a.csv").read_bytes().decode().split("\n") == ["prediction", *labels, ""]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_no_text_breaks_out_of_its_cell(name, tmp_path):
    rng = random.Random(0)
    cells = ["x" + "".join(rng.choices('\r\n\t,"=2 é', k=4)) for _ in range(400)]
    rows = [["x\r=2+2", "x\r\n"], *map(list, zip(cells[::2], cells[1::2], strict=True))]
    assert read_back(tmp_path / name, ["id", "label"], rows)[1:] == rows


def test_a_large_table_is_never_whole_in_memory(tmp_path):
    tracemalloc.start()
    write_csv(tmp_path / "a.csv", ["text"], (["x" * 5000] for _ in range(2000)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "a.csv").stat().st_size / 10
