"""One module per request or notification."""
