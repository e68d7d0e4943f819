"""How much work each stage of a job does: its rows, its folds and the effort of its search.

The data's shape decides, never a clock. Only the delivered model is fitted on every row. A stage
that would be slow on a long table takes a sample, as `resampling/samples.py` draws it. The stages
stand here in the order in which they run.
"""

from dataclasses import dataclass
from typing import Self

from swarm_ray.config.assess import AssessOptions

# Encoding. Everything but the delivered model starts from this sample.
MOST_ENCODED_ROWS = 100_000

# Ranking.
MOST_RANKED_CELLS = 20_000_000
MOST_RANKED_ROWS_FOR_TREES = 30_000  # trees cost by the row, however few the columns
FEWEST_EVENTS_FOR_MODEL_RANKINGS = 120  # in a cohort; with fewer, only the filter is used

# Trials, which repeat the rankings without some folds to see how much they overfit.
ROWS_IN_TRIALS = 12_500  # over all trials, of which each judges a fifth
ROWS_WITHOUT_BIAS = 100  # rows for each feature, from which a ranking cannot fit their noise
ROWS_WITH_LITTLE_BIAS = 15  # for each feature, from which trials are not worth a blend's time
MOST_DOCUMENTS_FOR_TRIALS = 1000  # on more, accuracy is the same without them

# The steps of `guided`, each of which adds, drops or swaps a feature.
FEWEST_ROWS_FOR_STEPS = 400  # on fewer, steps fit the noise of the folds
MOST_MOVES = 2000
PAIRS_OF_ROWS = 3e11  # that all the steps of one search may compare, at KNN's speed

# The population that follows forward selection, where features have prices.
FEWEST_CHILDREN, MOST_CHILDREN = 16, 256  # in one generation
USUAL_GENERATIONS = 24

# Searching. A longer table is searched on a sample, and successive halving then checks the answer.
MOST_SEARCHED_ROWS = 25_000
ROWS_FOR_A_LONE_LEADER = 3000  # from here, `auto` may search with one member of its blend
FIRST_HALVING_ROWS, LAST_HALVING_ROWS = 10_000, 160_000
ROWS_FOR_A_DOCUMENT = 3  # a sparse row says less of each feature, so its samples are larger

# Choosing the members of `auto`'s blend.
MOST_TUNING_ROWS = 20_000
FEWEST_OF_A_CLASS = 5  # rows that even a plain random sample keeps, so that no class vanishes
MOST_ROWS_FOR_PAIRS = 3000  # the time of KNN and the SVM grows with their square
MOST_ROWS_FOR_PAIRS_ALONE = 12_000  # where no trees can take their place
MOST_ROWS_FOR_REFINED_TREES = 25_000  # whose fit takes three times as long
MOST_ROWS_FOR_SHALLOW_TREES = 25_000  # on more, deep trees lead unless the truth is linear

# Assessing.
MOST_TESTED_ROWS = 50_000  # in one outer fold
MOST_L1_BASELINE_ROWS = 10_000
# Beyond these, the fits for `Settings.second_opinions` can outlast the search.
MOST_SECOND_OPINION_ROWS, MOST_SECOND_OPINION_CLASSES = 30_000, 100
MOST_JACKKNIFE_ROWS = 20_000  # from more, a sample of the units gives an interval's spread
MOST_JACKKNIFE_ROWS_OF_A_GROUP = 4000

# `score` keeps a few numbers for each row, and of a longer file those of a random sample.
MOST_SCORED_ROWS, MOST_KEPT_SCORES = 2**20, 2**23

# The tests of `--relevant`, which take as many as fit in memory.
LEAST_RELEVANCE_ROWS, MOST_RELEVANCE_ROWS = 1_000, 20_000


def searched_rows(n_rows: int, is_sparse: bool) -> int:
    scale = ROWS_FOR_A_DOCUMENT if is_sparse else 1
    return n_rows if n_rows <= scale * MOST_SEARCHED_ROWS else scale * FIRST_HALVING_ROWS


def useful_trials(n_rows: int, n_features: int, is_text: bool, is_slow: bool = False) -> int:
    for_each = ROWS_WITH_LITTLE_BIAS if is_slow else ROWS_WITHOUT_BIAS
    if n_rows > (MOST_DOCUMENTS_FOR_TRIALS if is_text else for_each * n_features):
        return 0
    return -(-ROWS_IN_TRIALS // n_rows)


def default_moves(n_rows: int, relative_time: float) -> int:
    """`relative_time` is that of scoring a subset, as a multiple of the compiled KNN's."""
    if n_rows < FEWEST_ROWS_FOR_STEPS:
        return 0
    affordable = MOST_MOVES / relative_time**0.5, PAIRS_OF_ROWS / relative_time / n_rows**2
    return int(min(n_rows, *affordable))


def budget_moves(relative_time: float) -> int:
    return int(MOST_MOVES / relative_time**0.5)


def generation_size(moves: int, n_steps: int) -> int:
    """A power of two, which divides evenly among workers. It is about as wide as the `n_steps`
    that forward selection chooses from, and wider in a long search.
    """
    size = min(max(moves // USUAL_GENERATIONS, n_steps, FEWEST_CHILDREN), MOST_CHILDREN)
    return 1 << size.bit_length() - 1


@dataclass(frozen=True)
class Plan:
    """One job's share of the work above. A time limit gives a job fewer `rows`, or a hold-out."""

    rows: int  # that the selection and its assessment may use
    assessment: str | None  # "nested" or "holdout", if the job is repeated on parts of its rows
    outer_folds: int
    outer_repeats: int

    @classmethod
    def of(cls, n_rows: int, has_test: bool, options: AssessOptions) -> Self:
        assessment: str | None = options.assess
        if assessment == "auto" and not has_test:
            assessment = "holdout" if n_rows > options.outer.holdout_rows else "nested"
        elif assessment in ("auto", "none"):
            assessment = None
        # With few rows, a score depends much on how they were split, so they are split again.
        repeats = options.outer.repeats or (3 if n_rows < 200 else 2 if n_rows < 500 else 1)
        return cls(n_rows, assessment, options.outer.folds, repeats)

    @property
    def encoded_rows(self) -> int:
        return min(self.rows, MOST_ENCODED_ROWS)

    @property
    def tested_rows(self) -> int:
        """At most, in one outer split."""
        return min(self.rows, MOST_TESTED_ROWS)
