"""The exact search for the linear rule with the least weight of errors. See `solve`.

A cell is a maximal set of rules that classify every case alike. `kernels/state.py` defines points,
cases and work, and `kernels/dual_simplex.py` defines a conflict.
"""
