-- :Warpgauge and its completion.
local clients = require('warpgauge.client')
local notify = require('warpgauge.notify')
local picker = require('warpgauge.picker')
local project = require('warpgauge.project')
local requests = require('warpgauge.requests')

local M = {}

local SORT_ORDERS = { 'registers', 'spills', 'occupancy', 'name' }

local function here()
  return { uri = vim.uri_from_bufnr(0) }
end

local function at_cursor(extra)
  return vim.tbl_extend('error', here(), { line = vim.fn.line('.') - 1 }, extra or {})
end

--- The buffer's server, or nil after saying why there is none.
local function find_server(needs_file)
  local client = clients.find(0)
  if needs_file and not (project.is_cuda(0) or project.may_hold_kernels(0)) then
    notify.warn('this buffer is not a CUDA file')
  elseif not client then
    notify.warn('no server runs for this buffer. See :checkhealth warpgauge')
  else
    return client
  end
end

--- Runs a command of the server. One with a `uri` is about the current buffer.
local function send(command, argument)
  local client = find_server(argument.uri)
  if client then
    requests.execute(client, 'warpgauge.' .. command, argument)
  end
end

local function choose_arch(name)
  local client = find_server()
  if client then
    picker.choose(client, name)
  end
end

local function list_kernels(sort)
  local client = find_server()
  if client then
    require('warpgauge.quickfix').show(client, sort or 'registers')
  end
end

local function configure(_, args)
  send('configure', vim.tbl_extend('error', here(), { args = args[1] and args }))
end

local function forget_build()
  send('configure', vim.tbl_extend('error', here(), { forget = true }))
end

local function set_trust(trusted)
  local root = project.root(0)
  require('warpgauge.trust').set(root, trusted)
  -- Trust also decides which server runs.
  clients.restart()
  notify.info((trusted and 'trusting ' or 'no longer trusting ') .. vim.fn.fnamemodify(root, ':~'))
end

local function show_log(which)
  local path = which and require('warpgauge.private').log_path or vim.lsp.log.get_filename()
  vim.cmd.sview({ args = { path }, magic = { file = false, bar = false } })
  vim.cmd('$')
end

local function explain_status()
  local status = vim.b.warpgauge_status
  local text = require('warpgauge.status').text(0)
  notify.info(
    text == '' and 'no kernels in this buffer' or text .. (status.message and ': ' .. status.message or '')
  )
end

local function sender(command, make_argument, extra)
  return function()
    send(command, make_argument(extra))
  end
end

--- `choices` are the only arguments allowed; with `free`, any is.
local SUBCOMMANDS = {
  arch = { run = choose_arch, free = true },
  bench = { run = sender('bench', at_cursor) },
  cancel = { run = requests.cancel },
  command = { run = sender('compileCommand', here) },
  configure = { run = configure, free = true },
  describe = { run = sender('describe', at_cursor) },
  diff = {
    run = function(ref)
      send('sass', at_cursor({ against = ref or 'HEAD' }))
    end,
    free = true,
  },
  draft = { run = sender('draftSettings', here) },
  forget = { run = forget_build },
  gpus = { run = sender('gpus', here) },
  hints = { run = require('warpgauge.hints').toggle },
  install = {
    run = function(extra)
      require('warpgauge.provide').install(extra == 'gpu', function(server)
        if server then
          clients.restart()
        end
      end)
    end,
    choices = { 'gpu' },
  },
  kernels = { run = list_kernels, choices = SORT_ORDERS },
  live = { run = sender('toggleLiveRegisters', vim.empty_dict) },
  log = { run = show_log, choices = { 'install' } },
  ptx = { run = sender('sass', at_cursor, { ptx = true }) },
  recompile = { run = sender('recompile', here) },
  registers = { run = sender('registers', at_cursor) },
  restart = { run = clients.restart },
  sass = { run = sender('sass', at_cursor) },
  status = { run = explain_status },
  sweep = {
    run = function(_, words)
      local timed = words[1] == 'time'
      local width = require('warpgauge.placement').expected_width()
      send('sweep', at_cursor({ time = timed, sort = words[timed and 2 or 1], width = width }))
    end,
    free = true,
    choices = { 'time', 'registers', 'spills', 'shared', 'occupancy', 'access', 'loop' },
  },
  trust = {
    run = function()
      set_trust(true)
    end,
  },
  tune = { run = sender('tune', at_cursor) },
  untrust = {
    run = function()
      set_trust(false)
    end,
  },
  verify = { run = sender('verify', here) },
}

local NAMES = vim.fn.sort(vim.tbl_keys(SUBCOMMANDS))

function M.run(words)
  local name = words[1] or 'status'
  local subcommand = SUBCOMMANDS[name]
  -- A GPU's name may hold spaces.
  local argument = words[2] and table.concat(words, ' ', 2)
  if not subcommand then
    notify.warn(("no command '%s'. See :help :Warpgauge"):format(name))
  elseif argument and not subcommand.free and not vim.list_contains(subcommand.choices or {}, argument) then
    notify.warn(("'%s' takes %s"):format(name, table.concat(subcommand.choices or { 'no argument' }, ', ')))
  else
    subcommand.run(argument, vim.list_slice(words, 2))
  end
end

function M.complete(lead, line)
  local words = vim.api.nvim_parse_cmd(line, {}).args
  local position = #words + (lead == '' and 1 or 0)
  if position > 1 and words[1] == 'arch' then
    return picker.complete(clients.find(0), table.concat(words, ' ', 2, position - 1), lead)
  end
  local candidates = position == 1 and NAMES or {}
  local subcommand = position == 2 and SUBCOMMANDS[words[1]]
  if subcommand then
    candidates = subcommand.choices or {}
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates)
end

return M
