-- Which buffers concern the server, and with what root and settings.
local trust = require('warpgauge.trust')
local untitled = require('warpgauge.untitled')

local M = {}

local HEADER_EXTENSIONS = { 'h', 'hh', 'hpp', 'hxx', 'h++', 'inl' }

local function is_file(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == '' and name ~= '' and not name:match('^%a[%w+.-]+://')
end

function M.is_cuda(buf)
  return (is_file(buf) or untitled.is(buf)) and vim.bo[buf].filetype == 'cuda'
end

function M.is_header(buf)
  local extension = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buf), ':e')
  return is_file(buf) and vim.list_contains(HEADER_EXTENSIONS, extension)
end

function M.mentions_kernel(buf)
  return vim.iter(vim.api.nvim_buf_get_lines(buf, 0, -1, false)):any(function(line)
    return line:find('__global__', 1, true) ~= nil
  end)
end

function M.root(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  local folder = is_file(buf) and vim.fs.dirname(name) or vim.fn.getcwd()
  return vim.fs.root(folder, 'warpgauge.toml')
    or vim.fs.root(folder, '.git')
    or vim.fs.root(folder, 'compile_commands.json')
    or folder
end

--- Only what the user set: a default would override warpgauge.toml.
function M.settings(root)
  local settings = vim.g.warpgauge or {}
  if trust.has(root) then
    settings.trusted = true
  end
  -- Lua cannot tell an empty list from an empty table.
  if vim.deep_equal(settings.severity, {}) then
    settings.severity = vim.empty_dict()
  end
  return next(settings) and settings or vim.empty_dict()
end

return M
