"""One module per finding, named after the finding's code. The registry finds each module's `CHECK`."""
