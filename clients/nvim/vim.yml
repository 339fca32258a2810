# Tells selene about Neovim's one global.
globals:
  vim:
    any: true
