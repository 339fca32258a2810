-- Neovim's LSP client calls every buffer without a name "file://", and cannot find it again by that.
-- So such a buffer gets a name that is no file, and is still saved as one without a name is.
local M = {}

local PREFIX = 'untitled://'

local function has_our_name(buf)
  return vim.startswith(vim.api.nvim_buf_get_name(buf), PREFIX)
end

function M.is(buf)
  return vim.bo[buf].buftype == '' and (vim.api.nvim_buf_get_name(buf) == '' or has_our_name(buf))
end

local function rename(buf, name)
  vim.api.nvim_buf_call(buf, function()
    vim.cmd.file({ args = { name }, magic = { file = false }, mods = { keepalt = true, silent = true } })
  end)
end

local function take_name(buf, file)
  rename(buf, file)
  -- Until it is written under its own name, :write would refuse to replace the file.
  vim.api.nvim_buf_call(buf, function()
    vim.cmd('silent noautocmd write!')
  end)
end

function M.name(buf)
  if vim.api.nvim_buf_get_name(buf) ~= '' then
    return
  end
  -- The process id keeps the swap files of two editors apart.
  rename(buf, ('%s%d/Untitled-%d'):format(PREFIX, vim.fn.getpid(), buf))
end

local group = vim.api.nvim_create_augroup('warpgauge.untitled', {})

vim.api.nvim_create_autocmd('BufWriteCmd', {
  group = group,
  pattern = PREFIX .. '*',
  command = [[echohl ErrorMsg | echomsg 'E32: No file name' | echohl None]],
})

-- With this flag a write to another name leaves the buffer unmodified, so that `:wq name` can quit.
vim.api.nvim_create_autocmd('BufWritePre', {
  group = group,
  callback = function(event)
    if has_our_name(event.buf) and not vim.o.cpoptions:find('+', 1, true) then
      vim.opt.cpoptions:append('+')
      vim.schedule(function()
        vim.opt.cpoptions:remove('+')
      end)
    end
  end,
})

vim.api.nvim_create_autocmd('BufWritePost', {
  group = group,
  nested = true,
  callback = function(event)
    if has_our_name(event.buf) then
      take_name(event.buf, event.file)
    end
  end,
})

return M
