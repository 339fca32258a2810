"""A model of the shell and of the programs that Makefiles commonly ask. It starts no process."""
