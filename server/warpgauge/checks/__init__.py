"""Facts in, findings and their fixes out."""
