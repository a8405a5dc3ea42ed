"""The learners' inner loops, compiled by numba. Only training imports them."""
