"""What checks and features need beyond the figures, worked out when first asked for."""
