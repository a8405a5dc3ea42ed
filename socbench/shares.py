"""A share as people write it."""


def parse_share(text: str) -> float:
    """Raises ValueError for anything else.

    >>> parse_share("2%"), parse_share("0.02")
    (0.02, 0.02)
    """
    return float(text.removesuffix("%")) / 100 if text.endswith("%") else float(text)
