"""The compiled search. Its kernels call one another, so they share this cache directory."""
