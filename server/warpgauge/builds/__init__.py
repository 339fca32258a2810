"""Learns how a file is compiled: from a database, from a build folder, or by asking the real build."""
