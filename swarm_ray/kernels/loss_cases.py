"""The losses that compiled code tells apart.

Kernels compile these numbers in, and their cache notices a change in this folder.
"""

SQUARED, LOGISTIC, SOFTMAX, POISSON = range(4)
CLASS_CASES = (LOGISTIC, SOFTMAX)
