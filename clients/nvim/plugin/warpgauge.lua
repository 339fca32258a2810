if vim.g.loaded_warpgauge then
  return
end
vim.g.loaded_warpgauge = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('warpgauge needs Neovim 0.11 or later', vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command('Warpgauge', function(call)
  require('warpgauge.commands').run(call.fargs)
end, {
  nargs = '*',
  desc = 'Registers, spills and occupancy of CUDA kernels',
  complete = function(lead, line, column)
    return require('warpgauge.commands').complete(lead, line:sub(1, column))
  end,
})

local function consider(buf)
  if vim.list_contains({ 'cuda', 'cpp', 'c' }, vim.bo[buf].filetype) then
    require('warpgauge.client').attach(buf)
  end
end

-- A write can give a header its first kernel, or a new buffer its name.
vim.api.nvim_create_autocmd({ 'FileType', 'BufWritePost' }, {
  group = vim.api.nvim_create_augroup('warpgauge', {}),
  callback = function(event)
    consider(event.buf)
  end,
})

-- A plugin manager may load this file after the first buffers.
vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(consider)
