"""Reports as text, Markdown, SVG and JSON."""
