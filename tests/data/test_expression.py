"""Features in rows, and labels in a second file."""

import numpy as np
import pytest

from swarm_ray.data import read_new
from swarm_ray.errors import InputError
from tests.data.samples import as_csv, encoded, read

VALUES = np.random.default_rng(0).normal(size=(12, 30)).round(3)
GENES = [f"gene{number}" for number in range(30)]
SAMPLES = [f"GSM{number}" for number in range(12)]
LABELS = ["tumour", "normal"] * 6
BY_GENE = [[gene, *values] for gene, values in zip(GENES, VALUES.T.tolist(), strict=True)]
PAIRS = list(zip(SAMPLES, LABELS, strict=True))[::-1]


@pytest.mark.parametrize(
    "matrix",
    [
        [["gene", *SAMPLES], *BY_GENE],
        [["", *SAMPLES], *BY_GENE],
        [SAMPLES, *BY_GENE],
        [["!Series_title", "A study"], [], ["ID_REF", *SAMPLES], *BY_GENE, ["!table_end"]],
        [["gene", "about", *SAMPLES], *[[gene, "a protein", *rest] for gene, *rest in BY_GENE]],
    ],
)
@pytest.mark.parametrize("header", [[], [["sample", "status"]]])
def test_a_transposed_matrix_takes_its_labels_by_sample_id(matrix, header, save):
    labels = save(as_csv(header + PAIRS), "labels.csv")
    dataset = read(save(as_csv(matrix, delimiter="\t")), transpose=True, labels=labels)
    assert list(dataset.schema.features) == GENES
    assert (dataset.ids.tolist(), dataset.labels.tolist()) == (SAMPLES, LABELS)
    np.testing.assert_array_equal(encoded(dataset), VALUES)


@pytest.mark.parametrize("at", [0, 30])
def test_the_labels_may_be_a_row_of_the_matrix(at, save):
    rows = [*BY_GENE[:at], ["class", *LABELS], *BY_GENE[at:]]
    dataset = read(save(as_csv([["gene", *SAMPLES], *rows])), transpose=True)
    assert dataset.labels.tolist() == LABELS
    np.testing.assert_array_equal(encoded(dataset), VALUES)


def test_ids_that_do_not_match_are_named(save):
    labels = save(as_csv([*PAIRS[2:], ("GSM99", "normal")]), "labels.csv")
    dataset = read(save(as_csv([["gene", *SAMPLES], *BY_GENE])), transpose=True, labels=labels)
    assert dataset.n_rows == 10
    assert "'GSM10', 'GSM11'" in dataset.notes[0] and "'GSM99'" in dataset.notes[1]


def test_the_labels_file_may_hold_the_group_and_several_candidates(save):
    sheet = [[n // 2, sample, label, "mf"[n % 3 > 0]] for n, (sample, label) in enumerate(PAIRS)]
    labels = save(as_csv([["patient", "sample", "status", "sex"], *sheet]), "labels.csv")
    rows = [[sample, *values] for sample, values in zip(SAMPLES, VALUES.tolist(), strict=True)]
    matrix = save(as_csv([["sample", *GENES], *rows]))
    with pytest.raises(InputError, match="--target"):
        read(matrix, labels=labels)
    dataset = read(matrix, labels=labels, target="status", group="patient")
    assert dataset.labels.tolist() == LABELS
    assert dataset.groups.tolist() == [n // 2 for n in range(12)]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(f"S{number}", label) for number, label in enumerate(LABELS)], "no id in .* matches"),
        ([*PAIRS, ("GSM0", "normal")], "'GSM0' has two different labels"),
    ],
)
def test_labels_that_cannot_be_joined_are_refused(pairs, message, save):
    matrix = save(as_csv([["gene", *SAMPLES], *BY_GENE]))
    with pytest.raises(InputError, match=message):
        read(matrix, transpose=True, labels=save(as_csv(pairs), "labels.csv"))


def test_new_samples_may_come_either_way_round(save):
    labels = save(as_csv(PAIRS), "labels.csv")
    matrix = save(as_csv([["gene", *SAMPLES], *BY_GENE]))
    schema = read(matrix, transpose=True, labels=labels).schema
    assert read_new(matrix, schema, labelled=True).labels.tolist() == LABELS
    for text in ("gene,new\ngene7,2.5\ngene3,1.5\n", "sample,gene3,gene7\nnew,1.5,2.5\n"):
        new = read_new(save(text, "new.csv"), schema, needed=["gene3", "gene7"], labelled=False)
        assert new.number_columns(["gene3", "gene7"]).tolist() == [[1.5, 2.5]]
        assert new.ids.tolist() == ["new"]


def test_a_first_column_of_numbers_is_said_to_name_the_features(save):
    rows = [SAMPLES, *VALUES.T.tolist(), LABELS]
    dataset = read(save(as_csv(rows)), transpose=True, target="31")
    assert "Took the numbers under 'GSM0' to name the features." in dataset.notes
