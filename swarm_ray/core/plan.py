"""How many rows each stage of a job uses. The data's shape decides, never a clock.

Only the delivered model is fitted on every row. A stage that would be slow on a long table takes
a sample, as `resampling/samples.py` draws it. The stages stand here in the order in which they run.
"""

# Encoding. Everything but the delivered model starts from this sample.
MOST_ENCODED_ROWS = 100_000

# Ranking.
MOST_RANKED_CELLS = 20_000_000
MOST_RANKED_ROWS_FOR_TREES = 30_000  # trees cost by the row, however few the columns

# Searching. A longer table is searched on a sample, and successive halving then checks the answer.
MOST_SEARCHED_ROWS = 25_000
FIRST_HALVING_ROWS, LAST_HALVING_ROWS = 10_000, 160_000
ROWS_FOR_A_DOCUMENT = 3  # a sparse row says less of each feature, so its samples are larger

# Choosing the members of `auto`'s blend.
MOST_TUNING_ROWS = 20_000
MOST_ROWS_FOR_PAIRS = 3000  # the time of KNN and the SVM grows with their square
MOST_ROWS_FOR_PAIRS_ALONE = 12_000  # where no trees can take their place
MOST_ROWS_FOR_SHALLOW_TREES = 25_000  # on more, deep trees lead unless the truth is linear

# Assessing.
MOST_TESTED_ROWS = 50_000  # in one outer fold
MOST_L1_BASELINE_ROWS = 10_000
MOST_SECOND_OPINION_ROWS = 30_000  # on more, its fit can outlast the search
MOST_JACKKNIFE_ROWS = 20_000  # from more, a sample of the units gives an interval's spread

# The tests of `--relevant`, which take as many as fit in memory.
LEAST_RELEVANCE_ROWS, MOST_RELEVANCE_ROWS = 1_000, 20_000


def searched_rows(n_rows: int, is_sparse: bool) -> int:
    scale = ROWS_FOR_A_DOCUMENT if is_sparse else 1
    return n_rows if n_rows <= scale * MOST_SEARCHED_ROWS else scale * FIRST_HALVING_ROWS


def outer_repeats(n_rows: int) -> int:
    """With few rows, a score depends much on how they were split, so they are split again."""
    return 3 if n_rows < 200 else 2 if n_rows < 500 else 1
