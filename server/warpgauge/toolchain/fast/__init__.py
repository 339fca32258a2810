"""Ways to compile an edit sooner that give exactly the same figures."""
