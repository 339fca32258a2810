"""Starts a real Neovim with the plugin on its runtime path."""

from editors.machine import CHECKOUT, CLANGD, TOOLS
from editors.terminal import Terminal

NEWEST = TOOLS / "editors/bin/nvim"
OLDEST = TOOLS / "nvim-oldest/bin/nvim"

CLANGD_PRELUDE = CHECKOUT / "tests/editors/clangd_extension/prelude.h"

FROM_CHECKOUT = f"vim.opt.runtimepath:append([[{CHECKOUT}/clients/nvim]])"
PREFERENCES = """
vim.o.swapfile = false
vim.o.statusline = "%t %m%=[%{v:lua.require'warpgauge'.statusline()}] line %l"
vim.diagnostic.config({ virtual_lines = true })
"""
WITH_CLANGD = f"""
vim.lsp.config('clangd', {{
  cmd = {{ [[{CLANGD}]] }},
  filetypes = {{ 'cuda' }},
  init_options = {{ fallbackFlags = {{ '-xc++', '-include', [[{CLANGD_PRELUDE}]] }} }},
}})
vim.lsp.enable('clangd')
vim.lsp.inlay_hint.enable()
"""


def neovim(machine, file, *, program=NEWEST, load=FROM_CHECKOUT, lua="", launcher=(), **size):
    # XDG_CONFIG_HOME would also move pip's configuration, which installing needs.
    init = machine.folder / "init.lua"
    init.write_text("\n".join([load, PREFERENCES, lua]))
    environment = {"NVIM_APPNAME": "warpgauge-test"}
    if "vim.pack" in load:
        environment["XDG_CONFIG_HOME"] = str(machine.folder / "config")
    return Terminal(machine, [*launcher, program, "-i", "NONE", "-u", init, file], environment, **size)
