"""The exponential and logarithm of the logistic loss, as series that LLVM can vectorize.

A loop that calls the C library's `exp` and `log` runs one case at a time, several times slower.
"""

from math import factorial

from separatrix.solvers.jit import vector_step

# exp(-50) is 2e-22, which changes no sum with a probability.
_MAX_EXPONENT = 50.0
# exp(-x) is exp(-x / 2 ** 7), squared 7 times.
_SQUARING_COUNT = 7
_REDUCTION_FACTOR = -(0.5**_SQUARING_COUNT)
# The Taylor coefficients of exp(x) and of artanh(sqrt(x)) / sqrt(x), from the highest degree.
# Their counts are even.
_EXP_COEFFICIENTS = tuple(1 / factorial(degree) for degree in reversed(range(12)))
_ARTANH_COEFFICIENTS = tuple(1 / (2 * degree + 1) for degree in reversed(range(14)))


@vector_step
def _evaluate_polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Apply Horner's rule to the odd and even degrees separately, so that the CPU overlaps them."""
    odd_part = even_part = 0.0
    square = x * x
    for index in range(0, len(coefficients), 2):
        odd_part = odd_part * square + coefficients[index]
        even_part = even_part * square + coefficients[index + 1]
    return odd_part * x + even_part


@vector_step
def compute_negative_exp(x: float) -> float:
    """Return exp(-x) for x >= 0, with an absolute error below 1e-13."""
    reduced = _REDUCTION_FACTOR * (_MAX_EXPONENT if x > _MAX_EXPONENT else x)
    power = _evaluate_polynomial(_EXP_COEFFICIENTS, reduced)
    for _ in range(_SQUARING_COUNT):
        power *= power
    return power


@vector_step
def compute_log1p(x: float) -> float:
    """Return log(1 + x) = 2 artanh(x / (2 + x)) for x in [0, 1], with an error below 1e-14."""
    ratio = x / (2.0 + x)
    return 2.0 * ratio * _evaluate_polynomial(_ARTANH_COEFFICIENTS, ratio * ratio)
