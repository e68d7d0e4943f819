"""The numbers by which kernels tell losses apart; see `Loss.case`.

Kernels compile these numbers in, and their cache notices a change in this folder.
"""

SQUARED, LOGISTIC, SOFTMAX, TWEEDIE, QUANTILE, COX = range(6)
CLASS_CASES = (LOGISTIC, SOFTMAX)
USUAL_CASES = (SQUARED, *CLASS_CASES)  # the losses that a learner without `any_loss` can take
LOG_CASES = (TWEEDIE, COX)  # whose outputs are the logarithm of a mean or a hazard
