"""Records figures, and compares a run with them."""
