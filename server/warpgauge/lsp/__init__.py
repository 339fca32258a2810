"""The language server: one module per protocol feature."""
