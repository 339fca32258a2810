"""The open files, and the runs that keep their figures current."""
