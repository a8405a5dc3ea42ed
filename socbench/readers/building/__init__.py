"""Build a calculation from what a reader describes: fold it, decide, and drop what is not needed."""
