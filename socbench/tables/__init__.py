"""A user's file, then its typed columns, then their codes."""
