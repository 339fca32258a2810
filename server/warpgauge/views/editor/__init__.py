"""What an editor draws: hints, hovers and line annotations."""
