"""How files are read and turned into features."""

from pydantic import Field

from swarm_ray.config.base import Options


class TermOptions(Options):
    """The text pipeline."""

    stop_words: bool = Field(True, description="Drop the language's stop words.")
    stem: bool = Field(True, description="Reduce words to their stems.")
    ngrams: int = Field(2, ge=1, le=3, description="Longest run of words that makes a term.")
    min_documents: int = Field(2, ge=1, description="Fewest documents that a term must be in.")


class DataOptions(Options):
    """Data"""

    target: str | None = Field(None, description="The column to predict: name, or position from 1.")
    text: list[str] = Field([], description="A column to read as free text.")
    ignore: list[str] = Field([], description="A column to leave out.")
    group: str | None = Field(None, description="Rows that share this column stay together.")
    transpose: bool = Field(False, description="The file has features in rows.")
    labels: str | None = Field(None, description="A file of sample ids and their labels.")
    language: str = Field("english", description="The language of the text.")
    terms: TermOptions = Field(default_factory=TermOptions)
