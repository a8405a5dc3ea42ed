"""A file's cells under its header: text as it stands, and typed cells with their types."""
