-- Keeps a page about a kernel in step with the kernel's file.
local M = {}

---@param buf integer the page's buffer; following ends with it
---@param draw fun(text: string)
function M.follow(buf, page, draw)
  local source = vim.uri_to_bufnr(page.refresh.argument.uri)
  local is_outdated, cancel = false, nil

  local function stop()
    if cancel then
      cancel()
    end
    cancel = nil
  end

  local function ask(client)
    local argument = vim.tbl_extend('force', page.refresh.argument, { uri = vim.uri_from_bufnr(source) })
    local is_wanted = true
    local params = { command = page.refresh.command, arguments = { argument } }
    local _, id = client:request('workspace/executeCommand', params, function(err, result)
      if is_wanted then
        cancel, page = nil, result or page
        draw(err and ('Stale: %s\n\n%s'):format(err.message, page.text) or page.text)
      end
    end, source)
    cancel = function()
      is_wanted = false
      client:cancel_request(id)
    end
  end

  local listener = vim.api.nvim_create_autocmd('User', {
    pattern = 'WarpgaugeStatus',
    callback = function(event)
      if event.data.buf ~= source then
        return
      end
      local client = vim.lsp.get_clients({ name = 'warpgauge', bufnr = source })[1]
      if vim.b[source].warpgauge_status.state == 'compiling' then
        stop()
        is_outdated = true
        draw('(updating…) ' .. page.text)
      elseif is_outdated and client then
        is_outdated = false
        ask(client)
      end
    end,
  })
  vim.api.nvim_create_autocmd('BufWipeout', {
    buffer = buf,
    callback = function()
      stop()
      vim.api.nvim_del_autocmd(listener)
    end,
  })
end

return M
