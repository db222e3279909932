"""A long comparison of the exact search with rational arithmetic, on small degenerate tables.

Run `python -m benchmarks.oracle_check [TABLES_PER_KIND] [FIRST_SEED] [KIND ...]`. The exit status
is 1 if any bound or proof is false.
"""

import sys
from collections import Counter

import numpy as np

from separatrix.methods.exact import fit_rip
from tests.degenerate_tables import ALL_TABLE_KINDS, make_degenerate_table
from tests.oracle import compute_min_errors

SHAPES = ((20, 1), (22, 2), (12, 2), (12, 3), (9, 4))


def check_table(kind: str, seed: int) -> str:
    X, signs = make_degenerate_table(kind, seed, *SHAPES[seed % len(SHAPES)], noise=2.0)
    expected, batch = compute_min_errors(X, signs), fit_rip(X, signs, np.ones((1, len(X))))
    if not batch.lower_bound[0] <= expected <= batch.objective[0]:
        print(f"False claim: {kind}, seed {seed}")
        return "FALSE"
    if not batch.proven[0]:
        return f"unproven, largest value {X.max():.0e}"
    return "proven" if batch.tie_broken[0] else "proven, tie not broken"


def main(table_count: str = "800", first_seed: str = "1000", *kinds: str) -> bool:
    false_count = 0
    for kind in kinds or ALL_TABLE_KINDS:
        seeds = range(int(first_seed), int(first_seed) + int(table_count))
        verdicts = Counter(check_table(kind, seed) for seed in seeds)
        print(f"{kind:18}", dict(sorted(verdicts.items())), flush=True)
        false_count += verdicts["FALSE"]
    return false_count > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
