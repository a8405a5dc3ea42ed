"""Scorecards: each column in a few bins, and whole points for each bin."""
