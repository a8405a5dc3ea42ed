"""The paper's data sets, and fetching those that may not be bundled."""
