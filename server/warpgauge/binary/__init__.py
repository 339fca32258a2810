"""The one reader of cubins and their machine code."""
