-- Plugin managers look at the repository's root. The plugin itself is in clients/nvim.
local root = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h:h')
local plugin = root .. '/clients/nvim'

vim.opt.runtimepath:append(vim.fn.escape(plugin, ','))
return dofile(plugin .. '/lua/warpgauge/init.lua')
