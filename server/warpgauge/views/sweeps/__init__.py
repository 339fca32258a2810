"""A sweep as a table, as data and as a page with a plot."""
