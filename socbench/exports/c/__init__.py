"""A calculation as one C99 file that allocates nothing, and fits a small chip."""
