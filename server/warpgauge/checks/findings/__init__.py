"""One module per finding. Its name is the code, and its `CHECK` is found without being listed."""
