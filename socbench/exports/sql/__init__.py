"""A calculation as one SELECT that SQLite, DuckDB and PostgreSQL all take."""
