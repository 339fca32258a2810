-- This puts clients/nvim on the runtime path, but too late for Neovim to look for plugins there.
require('warpgauge')

local root = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
dofile(root .. '/clients/nvim/plugin/warpgauge.lua')
