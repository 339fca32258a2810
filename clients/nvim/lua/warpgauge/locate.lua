-- Finds a server that the user installed.
local project = require('warpgauge.project')

local M = {}

local function executable(path)
  local found = vim.fn.exepath(path)
  return found ~= '' and found or nil
end

local function is_absolute(path)
  return vim.fs.abspath(path) == path
end

--- Relative entries are left out: they would lead into a project that may not be trusted.
function M.on_path(name)
  local separator = vim.fn.has('win32') == 1 and ';' or ':'
  for folder in vim.gsplit(vim.env.PATH or '', separator, { plain = true }) do
    folder = vim.fs.normalize(folder, { expand_env = false })
    local found = folder ~= '' and is_absolute(folder) and executable(vim.fs.joinpath(folder, name))
    if found then
      return found
    end
  end
end

function M.in_project(root)
  for _, folder in ipairs({ '.venv/bin', 'venv/bin', '.venv/Scripts', 'venv/Scripts' }) do
    local found = executable(vim.fs.joinpath(root, folder, 'warpgauge'))
    if found then
      return found
    end
  end
end

---@return string? path
---@return string? problem with the setting
function M.server(root)
  local settings = project.settings(root)
  if settings.server and settings.server ~= '' then
    local path = vim.fs.normalize(tostring(settings.server))
    local found = is_absolute(path) and executable(path) or not path:find('/') and M.on_path(path)
    if found then
      return found
    end
    return nil, ("the setting 'server' must be a program's full path, and %s is not"):format(path)
  end
  return M.on_path('warpgauge') or settings.trusted == true and M.in_project(root) or nil
end

return M
