"""The whole job on a table: the holdout, the checks, the summary and the report."""
