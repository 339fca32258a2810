-- Comes up with a server to run: the user's own, else the private copy, which it offers to install.
local locate = require('warpgauge.locate')
local notify = require('warpgauge.notify')
local private = require('warpgauge.private')

local M = {}

-- Callbacks that wait for the private copy. One question and one install serve them all.
local waiting = nil
local offered = false

M.is_installing = false
--- Called when `is_installing` has changed.
M.on_change = function() end

local function finish(server)
  local callbacks = waiting
  waiting = nil
  for _, callback in ipairs(callbacks) do
    callback(server)
  end
end

local function install(with_gpu)
  M.is_installing = true
  M.on_change()
  private.install(with_gpu, function()
    private.status(function(status)
      M.is_installing = false
      finish(status.server)
      M.on_change()
    end)
  end)
end

local function offer(root, has_gpu)
  local choices = { 'Install', 'Not now' }
  if has_gpu then
    table.insert(choices, 2, 'Install with GPU checks (builds pycuda)')
  end
  local prompt = 'warpgauge has no server yet. Install it into a private environment?'
  vim.ui.select(choices, { prompt = prompt }, function(_, index)
    vim.cmd.redraw()
    if index and index < #choices then
      return install(index == 2)
    end
    notify.info(
      locate.in_project(root) and "no server. :Warpgauge trust uses this project's own"
        or 'no server. :Warpgauge install gets one'
    )
    finish(nil)
  end)
end

local function wait(callback)
  local is_first = waiting == nil
  waiting = waiting or {}
  table.insert(waiting, callback)
  return is_first
end

---@param callback fun(server: string?) without a server, the user has been told why
function M.server(root, callback)
  local server, problem = locate.server(root)
  if problem then
    notify.error(problem)
  end
  if server or problem then
    return callback(server)
  end
  if not wait(callback) then
    return
  end
  private.status(function(status)
    if status.outdated then
      install(false)
    elseif status.server or offered or #vim.api.nvim_list_uis() == 0 then
      finish(status.server)
    else
      offered = true
      offer(root, status.gpu)
    end
  end)
end

function M.install(with_gpu, callback)
  if wait(callback) then
    install(with_gpu)
  end
end

return M
