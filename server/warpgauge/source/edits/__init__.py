"""Changes of source text, for fixes."""
