"""Stand-ins for what scripts import. Each module has a table of them, by dotted name."""
