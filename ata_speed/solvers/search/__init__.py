"""A compiled local search over the rows of a problem. The only package that imports numba."""
