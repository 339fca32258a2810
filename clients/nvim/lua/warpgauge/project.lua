-- Which buffers concern the server, and with what root and settings.
local trust = require('warpgauge.trust')
local untitled = require('warpgauge.untitled')

local M = {}

local HEADER_EXTENSIONS = { 'h', 'hh', 'hpp', 'hxx', 'h++', 'inl' }
local KERNEL_WORDS = {
  cl = { '__kernel', 'kernel void' },
  py = {
    'SourceModule(',
    'RawKernel(',
    'RawModule(',
    '_compile_kernel(',
    'cuda_sources=',
    '__global__ void',
    '@triton.jit',
    'from triton import jit',
  },
}

local function is_file(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == '' and name ~= '' and not name:match('^%a[%w+.-]+://')
end

function M.is_cuda(buf)
  return (is_file(buf) or untitled.is(buf)) and vim.bo[buf].filetype == 'cuda'
end

local function extension_of(buf)
  return vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buf), ':e')
end

--- Whether it is of a kind that only sometimes holds kernels.
function M.may_hold_kernels(buf)
  local extension = extension_of(buf)
  return is_file(buf) and (KERNEL_WORDS[extension] ~= nil or vim.list_contains(HEADER_EXTENSIONS, extension))
end

function M.mentions_kernel(buf)
  local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), '\n')
  return vim.iter(KERNEL_WORDS[extension_of(buf)] or { '__global__' }):any(function(words)
    return text:find(words, 1, true) ~= nil
  end) or (text:find('cuda.core', 1, true) and text:find('Program(', 1, true)) ~= nil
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
