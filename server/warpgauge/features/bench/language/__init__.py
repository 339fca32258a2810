"""The comment that says how to run a kernel."""
