"""A calculation written out: as a worksheet, as Python and as C."""
