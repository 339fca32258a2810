-- One server for each project: starts it, attaches buffers, and restarts it after a crash.
local diagnostics = require('warpgauge.diagnostics')
local hints = require('warpgauge.hints')
local hover = require('warpgauge.hover')
local notify = require('warpgauge.notify')
local project = require('warpgauge.project')
local provide = require('warpgauge.provide')
local requests = require('warpgauge.requests')
local status = require('warpgauge.status')
local untitled = require('warpgauge.untitled')

local M = {}

local MAX_CRASHES = 3
local CRASH_MEMORY_S = 180

---@class warpgauge.Session
---@field root string
---@field buffers table<integer, true>
---@field crashes integer[] times, in seconds
---@field client_id integer?
---@field initialized boolean?
---@field down boolean? there is no server, and none will come without a restart

---@type table<string, warpgauge.Session>
local sessions = {}

local function client_of(session)
  return session.client_id and vim.lsp.get_client_by_id(session.client_id)
end

local function live_buffers(session)
  return vim.tbl_filter(vim.api.nvim_buf_is_loaded, vim.tbl_keys(session.buffers))
end

local function show(session, state)
  for _, buf in ipairs(live_buffers(session)) do
    hints.clear(buf)
    status.set(buf, { state = state })
  end
end

local function state_without_server(session)
  return provide.is_installing and 'installing' or session.down and 'stopped' or 'starting'
end

function provide.on_change()
  for _, session in pairs(sessions) do
    if not session.initialized or session.down then
      show(session, state_without_server(session))
    end
  end
end

local function give_up(session, message)
  session.down = true
  show(session, 'stopped')
  if message then
    notify.error(message)
  end
end

local launch

local function on_exit(session, server, code, signal)
  session.client_id = nil
  if sessions[session.root] ~= session or vim.v.exiting ~= vim.NIL then
    return
  end
  -- The user stopped it, as with :lsp stop.
  if code == 0 and signal == 0 and session.initialized then
    return give_up(session)
  end
  session.crashes = vim.tbl_filter(function(time)
    return os.time() - time < CRASH_MEMORY_S
  end, session.crashes)
  table.insert(session.crashes, os.time())
  if #session.crashes < MAX_CRASHES then
    show(session, 'starting')
    return launch(session, server)
  end
  local cause = signal ~= 0 and 'signal ' .. signal or 'status ' .. code
  give_up(
    session,
    ('the server crashed %d times (%s). See :Warpgauge log, then restart'):format(MAX_CRASHES, cause)
  )
end

local function transport(session, server)
  return function(dispatchers)
    local exit = dispatchers.on_exit
    dispatchers.on_exit = function(code, signal)
      vim.schedule(function()
        on_exit(session, server, code, signal)
      end)
      -- Told of a failure, Neovim would add a message of its own to each attempt.
      exit(0, 0)
    end
    return vim.lsp.rpc.start({ server, 'server' }, dispatchers, { cwd = vim.fs.dirname(server) })
  end
end

local function take_over_features(client)
  -- Neovim's own inlay hints miss results that come late, and garble those of two servers.
  client.server_capabilities.inlayHintProvider = nil
  hover.fit_those_of(client)
  -- Code lenses and code actions then show their pages too.
  for _, name in ipairs(vim.tbl_get(client.server_capabilities, 'executeCommandProvider', 'commands') or {}) do
    client.commands[name] = function(command)
      requests.execute(client, name, (command.arguments or {})[1])
    end
  end
end

function launch(session, server)
  local settings = project.settings(session.root)
  session.client_id = vim.lsp.start({
    name = 'warpgauge',
    cmd = transport(session, server),
    root_dir = session.root,
    init_options = settings,
    settings = { warpgauge = settings },
    capabilities = { experimental = { warpgauge = { images = false, pages = true } } },
    handlers = {
      ['warpgauge/status'] = status.on_notification,
      ['warpgauge/kernelsChanged'] = require('warpgauge.quickfix').on_changed,
      ['warpgauge/page'] = function(_, page)
        require('warpgauge.page').show(page)
      end,
      ['workspace/inlayHint/refresh'] = hints.on_refresh,
      ['textDocument/publishDiagnostics'] = diagnostics.on_publish,
    },
    on_init = function(client)
      -- After :lsp restart, this is a client that Neovim started by itself.
      session.client_id, session.initialized, session.down = client.id, true, nil
      take_over_features(client)
    end,
    on_attach = hints.request,
  }, {
    attach = false,
    silent = true,
    reuse_client = function()
      return false
    end,
  })
  if not session.client_id then
    return give_up(session, ('could not start %s'):format(server))
  end
  for _, buf in ipairs(live_buffers(session)) do
    vim.lsp.buf_attach_client(buf, session.client_id)
  end
end

local function open_session(root, buffers)
  local session = { root = root, buffers = buffers, crashes = {} }
  sessions[root] = session
  show(session, state_without_server(session))
  provide.server(root, function(server)
    if sessions[root] ~= session then
      return
    elseif server then
      launch(session, server)
    else
      give_up(session)
    end
  end)
end

function M.attach(buf)
  if not (project.is_cuda(buf) or project.may_hold_kernels(buf)) then
    return
  end
  untitled.name(buf)
  local root = project.root(buf)
  local session = sessions[root]
  if not session then
    -- A project without kernels never hears of warpgauge.
    if project.is_cuda(buf) or project.mentions_kernel(buf) then
      open_session(root, { [buf] = true })
    end
    return
  end
  session.buffers[buf] = true
  if session.client_id then
    vim.lsp.buf_attach_client(buf, session.client_id)
  elseif project.is_cuda(buf) then
    status.set(buf, { state = state_without_server(session) })
  end
end

--- Before a buffer gets another name, under which it may belong to another project.
function M.detach(buf)
  for _, session in pairs(sessions) do
    if session.buffers[buf] then
      session.buffers[buf] = nil
      if session.client_id and vim.lsp.buf_is_attached(buf, session.client_id) then
        vim.lsp.buf_detach_client(buf, session.client_id)
      end
      hints.clear(buf)
      vim.b[buf].warpgauge_status = nil
    end
  end
end

function M.restart()
  for root, session in pairs(vim.tbl_extend('error', {}, sessions)) do
    local client = client_of(session)
    if client then
      client:stop(true)
    end
    open_session(root, session.buffers)
  end
end

function M.send_settings()
  for root, session in pairs(sessions) do
    local client = client_of(session)
    if client then
      client.settings = { warpgauge = project.settings(root) }
      -- One that is still starting sends them when it is ready.
      if client.initialized then
        client:notify('workspace/didChangeConfiguration', { settings = client.settings })
      end
    end
  end
end

--- The buffer's server, else that of the project it lies in.
function M.find(buf)
  local session = sessions[project.root(buf)]
  local client = vim.lsp.get_clients({ name = 'warpgauge', bufnr = buf })[1] or session and client_of(session)
  return client and client.initialized and client or nil
end

return M
