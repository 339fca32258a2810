"""The pipeline from a snapshot to its reports."""
