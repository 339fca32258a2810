"""Where a file's flags come from. A new source is a module here, listed in `resolve.SOURCES`."""
