"""The one reader of PTX, and the analyses on it."""
