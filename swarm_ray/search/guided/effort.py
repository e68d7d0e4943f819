"""How much searching the rows can justify, and how much of it a job can afford."""

FEWEST_ROWS_FOR_STEPS = 400  # on fewer, steps fit the noise of the folds
MOST_ROWS_FOR_TRIALS = 10_000  # on more, a ranking hardly flatters itself


def default_moves(n_rows: int) -> int:
    return 0 if n_rows < FEWEST_ROWS_FOR_STEPS else min(n_rows, 4000)


def affords_trials(budget: int, per_trial: int, n_trials: int) -> bool:
    return per_trial * (1 + n_trials) <= budget
