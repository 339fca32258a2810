"""What a user asks for by name, built on the engine."""
