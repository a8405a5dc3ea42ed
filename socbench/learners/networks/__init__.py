"""Networks with few weights."""
