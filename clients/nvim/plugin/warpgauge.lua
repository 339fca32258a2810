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
  -- Neovim takes a .cl file for Lisp.
  if vim.list_contains({ 'cuda', 'cpp', 'c', 'python', 'opencl', 'lisp' }, vim.bo[buf].filetype) then
    require('warpgauge.client').attach(buf)
  end
end

local group = vim.api.nvim_create_augroup('warpgauge', {})

-- A write can give a header its first kernel.
vim.api.nvim_create_autocmd({ 'FileType', 'BufWritePost', 'BufFilePost' }, {
  group = group,
  callback = function(event)
    consider(event.buf)
  end,
})

vim.api.nvim_create_autocmd('BufFilePre', {
  group = group,
  callback = function(event)
    if vim.b[event.buf].warpgauge_status then
      require('warpgauge.client').detach(event.buf)
    end
  end,
})

-- A plugin manager may load this file after the first buffers.
vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(consider)
