"""Trees: single ones, model trees, and sums of them."""
