-- What the server last said about each buffer, kept in b:warpgauge_status.
local M = {}

local WORDS = {
  installing = 'installing…',
  starting = 'starting…',
  compiling = 'compiling…',
  stale = 'stale',
  failed = 'failed',
  stopped = 'no server',
}

function M.set(buf, status)
  vim.b[buf].warpgauge_status = status
  vim.api.nvim_exec_autocmds('User', { pattern = 'WarpgaugeStatus', modeline = false, data = { buf = buf } })
  vim.cmd.redrawstatus({ bang = true })
end

local function text_or_nil(value)
  return type(value) == 'string' and value or nil
end

function M.on_notification(_, params)
  local buf = vim.uri_to_bufnr(params.uri)
  M.set(buf, {
    state = params.state,
    idle = params.idle,
    arch = text_or_nil(params.arch),
    message = text_or_nil(params.message),
  })
end

function M.text(buf)
  local status = vim.b[buf or 0].warpgauge_status
  if not status or status.state == 'ignored' then
    return ''
  end
  return vim.trim(('%s %s'):format(status.arch or 'warpgauge', WORDS[status.state] or ''))
end

return M
