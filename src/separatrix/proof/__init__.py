"""The checker of proof files, which shares no code with the solvers."""
