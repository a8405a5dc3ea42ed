"""What several reports share: a table, axes and a page."""
