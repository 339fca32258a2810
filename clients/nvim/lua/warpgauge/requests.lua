-- Runs the server's commands, and shows their progress, their pages and their failures.
local notify = require('warpgauge.notify')
local page = require('warpgauge.page')

local M = {}

local REQUEST_CANCELLED = vim.lsp.protocol.ErrorCodes.RequestCancelled

local function running()
  local found = {}
  for _, client in ipairs(vim.lsp.get_clients({ name = 'warpgauge' })) do
    for id, request in pairs(client.requests) do
      if request.method == 'workspace/executeCommand' and request.type == 'pending' then
        table.insert(found, { client = client, id = id })
      end
    end
  end
  return found
end

---@param on_result fun(result: any)? default: show the result if it is a page
---@param on_error fun(err: lsp.ResponseError)? default: show its message
function M.execute(client, command, argument, on_result, on_error)
  local params = { command = command, arguments = { next(argument or {}) and argument or vim.empty_dict() } }
  client:request('workspace/executeCommand', params, function(err, result)
    notify.progress(nil)
    if err and on_error then
      on_error(err)
    elseif err then
      if err.code ~= REQUEST_CANCELLED then
        notify.error(err.message)
      end
    elseif on_result then
      on_result(result)
    elseif type(result) == 'table' and result.text then
      page.show(result)
    end
  end)
end

function M.cancel()
  local requests = running()
  for _, request in ipairs(requests) do
    request.client:cancel_request(request.id)
  end
  notify.info(#requests > 0 and 'cancelled' or 'no command is running')
end

-- Neovim shows no progress by itself. That of ordinary compiles is left to the status line.
vim.api.nvim_create_autocmd('LspProgress', {
  group = vim.api.nvim_create_augroup('warpgauge.requests', {}),
  callback = function(event)
    local work = event.data.params.value
    local is_command = vim.iter(running()):any(function(request)
      return request.client.id == event.data.client_id
    end)
    if is_command and work.kind ~= 'end' then
      notify.progress(vim.trim(('%s %s'):format(work.title or '', work.message or '')) .. '…')
    end
  end,
})

return M
