"""One module per finding: facts in, findings out."""
