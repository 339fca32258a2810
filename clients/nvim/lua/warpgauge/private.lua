-- The copy of the server that came with the plugin, in an environment of its own.
local locate = require('warpgauge.locate')
local notify = require('warpgauge.notify')

local M = {}

local this_file = vim.uv.fs_realpath(debug.getinfo(1, 'S').source:sub(2))
local clients_folder = vim.fn.fnamemodify(this_file, ':h:h:h:h')
local home = vim.fs.joinpath(vim.fn.stdpath('data'), 'warpgauge')

M.log_path = vim.fs.joinpath(home, 'install.log')

local function start(arguments, options, on_exit)
  local python = locate.on_path('python3') or locate.on_path('python')
  if not python then
    return nil
  end
  local script = vim.fs.joinpath(clients_folder, 'private_server.py')
  local command = { python, '-I', script, arguments[1], vim.fs.dirname(clients_folder), home, arguments[2] }
  -- Not in the project, whose .python-version could choose the interpreter.
  return vim.system(command, vim.tbl_extend('error', options, { cwd = clients_folder }), on_exit)
end

local function decode(result)
  local ok, status = pcall(vim.json.decode, result.stdout, { luanil = { object = true } })
  return ok and status or {}
end

---@param callback fun(status: { server: string?, outdated: boolean?, gpu: boolean? })
function M.status(callback)
  local on_exit = vim.schedule_wrap(function(result)
    callback(decode(result))
  end)
  if not start({ 'status' }, {}, on_exit) then
    callback({})
  end
end

function M.status_now()
  local process = start({ 'status' }, {})
  return process and decode(process:wait()) or {}
end

--- Calls back after a failure too: the server may work without the step that failed.
function M.install(with_gpu, callback)
  local show_step = vim.schedule_wrap(function(_, steps)
    if steps then
      notify.progress(steps:match('([^\r\n]*)%s*$') .. '…')
    end
  end)
  local on_exit = vim.schedule_wrap(function(result)
    local log = vim.split(result.stderr, '\r?\n', { trimempty = true })
    pcall(vim.fn.writefile, log, M.log_path)
    notify.progress(nil)
    if result.code ~= 0 then
      notify.error(('%s. See :Warpgauge log install'):format(log[#log] or 'the install was stopped'))
    end
    callback()
  end)
  if not start({ 'install', with_gpu and '--gpu' or nil }, { stdout = show_step }, on_exit) then
    notify.error('the server needs Python 3.11 or later on PATH')
    callback()
  end
end

return M
