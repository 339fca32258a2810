-- Keeps a page about a kernel in step with the kernel's file, and a table with its window's width.
local M = {}

---@param view warpgauge.View following ends with its group
function M.follow(view)
  local source = vim.uri_to_bufnr(view.page.refresh.argument.uri)
  local is_outdated, cancel = false, nil

  local function stop()
    if cancel then
      cancel()
    end
    cancel = nil
  end

  local function request(command, argument, on_answer)
    local client = vim.lsp.get_clients({ name = 'warpgauge', bufnr = source })[1]
    if not client then
      return nil
    end
    local is_wanted = true
    local params = { command = command, arguments = { argument } }
    local _, id = client:request('workspace/executeCommand', params, function(err, result)
      if is_wanted and vim.api.nvim_buf_is_valid(view.buf) then
        is_wanted = false
        on_answer(err, result)
      end
    end, source)
    return function()
      if is_wanted then
        is_wanted = false
        client:cancel_request(id)
      end
    end
  end

  local function refresh()
    stop()
    local win, again = vim.fn.bufwinid(view.buf), view.page.refresh
    local argument = vim.tbl_extend('force', again.argument, {
      uri = vim.uri_from_bufnr(source),
      width = win ~= -1 and vim.api.nvim_win_get_width(win) or nil,
    })
    cancel = request(again.command, argument, function(err, page)
      view.draw(page or view.page, err and ('Stale: %s\n\n'):format(err.message))
    end)
    is_outdated = not cancel
  end

  -- Until the page is made anew, its links follow their lines through the edits.
  local function relink(page)
    request(page.relink.command, page.relink.argument, function(_, links)
      page.links = links
      require('warpgauge.links').mark(view, false)
    end)
  end

  vim.api.nvim_create_autocmd('User', {
    group = view.group,
    pattern = 'WarpgaugeStatus',
    callback = function(event)
      if event.data.buf ~= source then
        return
      elseif vim.b[source].warpgauge_status.state == 'compiling' then
        stop()
        is_outdated = true
        view.draw(view.page, '(updating…) ')
        if view.page.relink then
          relink(view.page)
        end
      elseif is_outdated then
        refresh()
      end
    end,
  })
  vim.api.nvim_create_autocmd('BufWipeout', { buffer = view.buf, callback = stop })

  local function fit()
    local win = vim.fn.bufwinid(view.buf)
    if win ~= -1 and vim.api.nvim_win_get_width(win) ~= view.width and not is_outdated then
      view.width = vim.api.nvim_win_get_width(win)
      refresh()
    end
  end
  if view.page.language == 'table' then
    vim.api.nvim_create_autocmd('WinResized', { group = view.group, callback = fit })
    fit()
  end
end

return M
