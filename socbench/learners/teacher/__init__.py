"""The strong model that a search is measured against, and the lesson that it gives the cheap ones."""
