"""Python itself: its values, expressions and statements."""
