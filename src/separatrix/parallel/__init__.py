"""Parallel execution, progress reporting and cancellation.

`executor` runs tasks, `progress` counts them, and `context` carries the thread count, a solver's
progress callback and the cancellation token. No other package starts a thread or a process.
"""
