"""A calculation redone in whole numbers. NumPy runs the result to the same last bit as its C does."""
