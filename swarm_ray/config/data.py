"""How files are read and turned into features."""

from typing import Literal

from pydantic import Field

from swarm_ray.config.base import Options

StemmerName = Literal["porter", "snowball", "lancaster"]


class TermOptions(Options):
    """The text pipeline."""

    stop_words: bool = Field(default=False, description="Drop the language's stop words.")
    stem: bool = Field(default=True, description="Reduce words to their stems.")
    stemmer: StemmerName | None = Field(
        default=None, description="One of nltk's stemmers, in place of the built-in one."
    )
    ngrams: int = Field(
        default=2, ge=1, le=3, description="Longest run of words that makes a term."
    )
    min_documents: int = Field(
        default=2, ge=1, description="Fewest documents that a term must be in."
    )


class ImageOptions(Options):
    """Pictures, as histograms of local binary patterns."""

    size: int = Field(
        default=128, ge=16, le=1024, description="Pictures are scaled to this square."
    )
    grid: int = Field(
        default=3, ge=1, le=16, description="Regions along each side, a histogram for each."
    )


class FileOptions(Options):
    """How a file is spelled, for the rare one that does not show it."""

    header: bool | None = Field(
        default=None, description="Whether the first row names the columns."
    )
    header_row: int | None = Field(
        default=None, ge=1, le=1000, description="The line or row, from 1, that names the columns."
    )
    decimal: Literal["point", "comma"] | None = Field(default=None, description="The decimal mark.")
    dates: Literal["day-first", "month-first"] | None = Field(
        default=None, description="How to read 01/02/2024."
    )
    missing: list[str] = Field(default=[], description="More spellings of a missing value.")
    keep_wild: bool = Field(
        default=False, description="Take numbers as they are, however far beyond all the others."
    )
    encoding: str | None = Field(default=None, description="The text encoding, such as shift_jis.")
    sheet: str | None = Field(
        default=None, description="The workbook's sheet; by default the largest."
    )


class DataOptions(Options):
    """Data"""

    target: str | None = Field(
        default=None, description="The column to predict: name, or position from 1."
    )
    task: Literal["classification", "regression", "survival"] | None = Field(
        default=None, description="Whether the target is classes or numbers, if it is unclear."
    )
    event: str | None = Field(
        default=None, description="The target is a time; here 1 is an event, and 0 is censored."
    )
    exposure: str | None = Field(
        default=None, description="The target is a count or a total that grows with this column."
    )
    text: list[str] = Field(default=[], description="A column to read as free text.")
    categorical: list[str] = Field(default=[], description="A column to read as categories.")
    ignore: list[str] = Field(default=[], description="A column to leave out.")
    group: str | None = Field(
        default=None, description="Rows that share this column stay together."
    )
    time: str | None = Field(
        default=None, description="A column of dates or numbers; splits go forward in it."
    )
    weight: str | None = Field(default=None, description="A column of how much each row counts.")
    max_rows: int | None = Field(
        default=None, ge=10, description="Use a sample of this many rows; by default, all that fit."
    )
    transpose: bool = Field(default=False, description="The file has features in rows.")
    labels: str | None = Field(default=None, description="A file of sample ids and their labels.")
    language: str = Field(default="english", description="The language of the text.")
    file: FileOptions = Field(default_factory=FileOptions)
    terms: TermOptions = Field(default_factory=TermOptions)
    images: ImageOptions = Field(default_factory=ImageOptions)
