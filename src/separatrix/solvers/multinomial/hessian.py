"""The Hessian of the multinomial log loss.

With the probabilities p, its block for two different classes a and b is minus the Gram matrix of
the design under the weights `weights * p[a] * p[b]`. Each row of blocks sums to zero, so only the
pairs of classes need computing, and no digits are lost to cancellation.
"""

from math import comb

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import kernel
from separatrix.solvers.linalg import compute_weighted_gram

# A chunk of the design has about this many cells, which stay in the CPU cache for all pairs.
_CHUNK_CELLS = 2**15
# From this many terms BLAS is faster than the kernel.
_MIN_TERMS_FOR_BLAS = 48


def compute_loss_hessian(
    Z: FloatArray, weights: FloatArray, probabilities: FloatArray
) -> FloatArray:
    """Return `[class, term, class, term]`, given `Z[term, case]` and `[class, case]`."""
    class_count, term_count = len(probabilities), len(Z)
    grams = np.zeros((comb(class_count, 2), term_count, term_count))
    factors = probabilities * np.sqrt(weights)
    if term_count >= _MIN_TERMS_FOR_BLAS:
        for gram, a, b in zip(grams, *np.tril_indices(class_count, -1), strict=True):
            scaled = Z * np.sqrt(factors[a] * factors[b])
            gram += scaled @ scaled.T
    else:
        chunk_size = _CHUNK_CELLS // term_count
        for start in range(0, len(weights), chunk_size):
            cases = slice(start, start + chunk_size)
            _add_pair_grams(Z[:, cases].copy(), factors[:, cases].copy(), grams)
    hessian = np.zeros((class_count, term_count, class_count, term_count))
    _assemble_blocks(grams, hessian)
    return hessian


@kernel
def _add_pair_grams(Z: FloatArray, factors: FloatArray, grams: FloatArray) -> None:
    """Add to the lower triangle of each pair's matrix, with weights `factors[a] * factors[b]`."""
    weights, gram = np.empty(Z.shape[1]), np.empty((len(Z), len(Z)))
    pair_index = 0
    for a in range(len(factors)):
        for b in range(a):
            for i in range(len(weights)):
                weights[i] = factors[a, i] * factors[b, i]
            compute_weighted_gram(Z, weights, gram)
            for j in range(len(Z)):
                for k in range(j + 1):
                    grams[pair_index, j, k] += gram[j, k]
            pair_index += 1


@kernel
def _assemble_blocks(grams: FloatArray, hessian: FloatArray) -> None:
    """Fill `hessian`, which starts at zero, from the lower triangles of `grams`."""
    pair_index, term_count = 0, grams.shape[1]
    for a in range(len(hessian)):
        for b in range(a):
            for j in range(term_count):
                for k in range(term_count):
                    product = grams[pair_index, j, k] if k <= j else grams[pair_index, k, j]
                    hessian[a, j, b, k] = hessian[b, j, a, k] = -product
                    hessian[a, j, a, k] += product
                    hessian[b, j, b, k] += product
            pair_index += 1
