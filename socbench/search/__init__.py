"""Families of candidates, their evaluation, the frontier and the choice."""
