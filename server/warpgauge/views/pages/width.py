"""How wide a page may be in an editor."""

# What VS Code leaves for a page beside the source and the explorer, in a window of 1,500 pixels.
PAGE_WIDTH = 60


def fits_page(text: str) -> bool:
    return all(len(line) <= PAGE_WIDTH for line in text.split("\n"))
