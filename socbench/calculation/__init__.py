"""A model as neutral steps over numbered values. NumPy only."""
