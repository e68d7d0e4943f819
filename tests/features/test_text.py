import pickle
import random
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from nltk.stem import LancasterStemmer, PorterStemmer, SnowballStemmer
from sklearn.base import clone
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from swarm_ray import TextVectorizer
from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_training
from swarm_ray.data.languages import LANGUAGES
from swarm_ray.errors import InputError
from swarm_ray.features import Encoder, counts, extract, fit_encoder
from swarm_ray.features.analyzer import Analyzer
from tests.data.samples import as_csv, documents, read

PAPER = DataOptions(terms={"stop_words": True})
porter = cache(PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM).stem)
WORDS = ("The", "shares", "rose,", "a", "share-price", "RISING;", "it's", "not", "café", "12")
WORDS += ("x", "running\nruns", "run", ".", "of", "oil")


def random_texts(count, seed):
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=chance.randint(0, 12))) for _ in range(count)]


def reference(ngrams=2, min_documents=2, stop_words=True, stem=True, norm="l2"):
    def tokenize(text):
        words = re.findall(r"\b\w\w+\b", text)
        words = [word for word in words if not (stop_words and word in ENGLISH_STOP_WORDS)]
        return list(map(porter, words)) if stem else words

    return TfidfVectorizer(
        tokenizer=tokenize,
        token_pattern=None,
        ngram_range=(1, ngrams),
        min_df=min_documents,
        sublinear_tf=True,
        norm=norm,
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"stop_words": True},
        {"stop_words": False, "ngrams": 3, "min_documents": 1},
        {"stop_words": True, "ngrams": 1, "stem": False, "norm": None},
    ],
)
def test_the_vectorizer_agrees_with_scikit_learn_and_nltk(settings):
    training, new = random_texts(60, 0), [*random_texts(20, 1), "unheard of words"]
    ours, theirs = TextVectorizer(**settings), reference(**settings)
    expected = theirs.fit_transform(training).toarray()
    np.testing.assert_allclose(ours.fit_transform(training).toarray(), expected)
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
    for texts in (new, [""], ["oil"]):
        np.testing.assert_allclose(
            ours.transform(texts).toarray(), theirs.transform(texts).toarray()
        )


@pytest.mark.parametrize(
    ("name", "stemmer"),
    [
        ("porter", PorterStemmer()),
        ("snowball", SnowballStemmer("english")),
        ("lancaster", LancasterStemmer()),
    ],
)
def test_a_named_stemmer_is_nltks_and_is_saved_with_the_encoder(name, stemmer, tmp_path):
    text = "generously dying skies fairly maximum organization"
    stems = sorted(map(stemmer.stem, text.split()))
    vectorizer = TextVectorizer(stemmer=name, ngrams=1).fit([text, text])
    assert vectorizer.get_feature_names_out().tolist() == stems
    options = DataOptions(terms={"stemmer": name, "ngrams": 1})
    dataset = read_training([text, text, "generously", "skies"], options, y=[0, 1, 0, 1])
    encoder, matrix = fit_encoder(dataset, options)
    assert encoder.names == stems
    assert (
        Encoder.from_json(encoder.to_json()).transform(dataset).values != matrix.values
    ).nnz == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"stemmer": "porter", "language": "german"},
            "no porter stemmer for the language 'german'",
        ),
        ({"stemmer": "snowball", "language": "persian"}, "no snowball stemmer"),
        ({"stemmer": "lancaster", "stem": False}, "but stem is off"),
    ],
)
def test_a_stemmer_that_cannot_apply_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        TextVectorizer(**settings).fit(["some words", "some more"])


def test_terms_too_large_to_pack_beside_their_document_count_the_same(monkeypatch):
    texts = random_texts(60, 0)
    expected = TextVectorizer(ngrams=3).fit_transform(texts)
    monkeypatch.setattr(counts, "PACKED_BITS", 16)
    assert (TextVectorizer(ngrams=3).fit_transform(texts) != expected).nnz == 0


def test_a_fold_of_extracted_rows_learns_nothing_from_the_others(tmp_path):
    texts = [f"{text} some more words" for text in random_texts(50, 0)]
    (tmp_path / "data").write_text(as_csv(zip("ab" * 25, texts, strict=True)), encoding="utf-8")
    dataset = extract(read(tmp_path / "data"), PAPER)
    encoder, _ = fit_encoder(dataset.take(np.arange(20)), PAPER)
    expected = reference(norm=None).fit(texts[:20]).transform(texts[20:])
    held_out = encoder.transform(dataset.take(np.arange(20, 50))).values
    np.testing.assert_allclose(held_out.toarray(), expected.toarray())


def test_stems_are_nltks_porter_stems():
    chance = random.Random(0)
    endings = ["", "s", "ed", "ing", "ings", "ational", "iveness", "ies", "eed", "y", "ement", "e"]
    words = []
    for _ in range(5000):
        root = "".join(chance.choices("aeiouyybcdhklmnrstvwxz", k=chance.randint(2, 6)))
        words.append(root + root[-1] * chance.randint(0, 1) + chance.choice(endings))
    words = [word for word in words if "yy" not in word]
    assert Analyzer.from_options(PAPER).stems(words) == list(map(porter, words))


def test_the_stop_list_is_scikit_learns():
    assert set(Analyzer.from_options(PAPER).stop_words) == ENGLISH_STOP_WORDS


def test_r8_has_the_papers_terms(shared_data):
    dataset = extract(read(shared_data / "text/r8/train.tsv"), PAPER)
    assert fit_encoder(dataset, PAPER)[1].values.shape == (5485, 43305)
    words = sorted(set(" ".join(dataset.cells["2"].values).split()) - {"s"})
    assert Analyzer.from_options(PAPER).stems(words) == list(map(porter, words))


def terms_of(text, language, stop_words=True):
    vectorizer = TextVectorizer(language, stop_words=stop_words, ngrams=1, min_documents=1)
    return vectorizer.fit([text]).get_feature_names_out().tolist()


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("persian", "كتاب علي", "کتاب علی"),
        ("persian", "سال ۱۴۰۲ و ١٤٠٢", "سال 1402"),
        ("persian", "کتاب\u200cها", "کتاب ها"),
        ("persian", "کتابها", "کتاب"),
        ("persian", "مُعَلِّم فوتبـــال", "معلم فوتبال"),
        ("fa", "این فوتبال در تهران", "فوتبال تهران"),
        ("german", "Die Häuser", "Haus"),
        ("french", "les chevaux", "cheval"),
        ("russian", "Книги и книга", "книгу"),
        ("turkish", "KIRMIZI İnci", "kırmızı inci"),
        ("english", "cafe\u0301 ﬁnance", "café finance"),
    ],
)
def test_spellings_of_one_word_are_one_term(language, one, other):
    assert terms_of(one, language) == terms_of(other, language)


def test_every_language_has_its_stemmer():
    assert all(len(terms_of("xylophon", language)) == 1 for language in LANGUAGES)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("فوتبال تهران", ["تهران", "فوتبال"]),
        ("किताब हिंदी", ["किताब", "हिंदी"]),
        ("电影ok", ["ok", "影", "电"]),
    ],
)
def test_other_scripts_survive_the_english_default(text, terms):
    assert terms_of(text, "english") == terms


def test_another_script_under_the_english_default_is_pointed_out(tmp_path):
    rows = [["ab"[row % 2], f"это очень хорошая книга {row}"] for row in range(10)]
    (tmp_path / "data").write_text(as_csv(rows, delimiter="\t"), encoding="utf-8")
    dataset = read(tmp_path / "data")
    assert "Cyrillic" in extract(dataset, PAPER).notes[-1]
    assert extract(dataset, DataOptions(language="russian")).notes == dataset.notes


def test_the_vectorizer_is_a_scikit_learn_transformer():
    frame = pd.DataFrame([*documents(), ["sport", None]], columns=["label", "text"])
    pipeline = clone(make_pipeline(TextVectorizer(ngrams=1), MultinomialNB()))
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(frame[["text"]], frame["label"])))
    assert pipeline.predict(iter(["a bank's rate", "two goals"])).tolist() == ["money", "sport"]


@pytest.mark.parametrize(
    ("settings", "texts", "message"),
    [
        ({}, "one string", "a sequence of texts"),
        ({}, ["all different", "nothing shared"], "no term occurs in 2"),
        ({}, ["", ""], "no term occurs in 2"),
        ({"ngrams": 9}, ["text"], "ngrams = 9"),
        ({"language": "klingon"}, ["text"], "unknown language"),
    ],
)
def test_the_vectorizer_names_bad_input(settings, texts, message):
    with pytest.raises(InputError, match=message):
        TextVectorizer(**settings).fit(texts)
