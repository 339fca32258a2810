"""Hands unsaved text to the preprocessor, and records what the preprocessor read and looked for."""
