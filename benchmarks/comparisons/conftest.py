from comparisons.timing import race  # noqa: F401
