"""How a file is built: its flags, its includers, its last commit."""
