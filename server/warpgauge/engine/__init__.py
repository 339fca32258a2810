"""The pipeline from a snapshot to its reports, and what is built on it."""
