"""The data sets, and the preprocessing of the paper's Phase I."""
