-- Leads from a page's line to its source line, and from the source's cursor to the page's lines.
local M = {}

local namespace = vim.api.nvim_create_namespace('warpgauge.links')
vim.api.nvim_set_hl(0, 'WarpgaugeLinked', { link = 'Visual', default = true })

--- The server resolves symbolic links in the paths of files that are not open.
local function is_about(link, buf)
  if link.uri == vim.uri_from_bufnr(buf) then
    return true
  end
  return vim.startswith(link.uri, 'file:')
    and vim.uri_to_fname(link.uri) == vim.uv.fs_realpath(vim.api.nvim_buf_get_name(buf))
end

local function link_at_cursor(view)
  local line = vim.fn.line('.') - 1 - view.lines_before
  return vim.iter(view.page.links or {}):find(function(link)
    return vim.iter(link.own):any(function(run)
      return run[1] <= line and line <= run[2]
    end)
  end)
end

local function window_with(link)
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(win)
    return is_about(link, vim.api.nvim_win_get_buf(win))
  end)
end

--- Marks the page's lines for the present window's cursor, and scrolls to them unless one shows.
function M.mark(view, scrolls)
  local source, line = vim.api.nvim_get_current_buf(), vim.fn.line('.') - 1
  local win = vim.fn.bufwinid(view.buf)
  if source == view.buf or win == -1 then
    return
  end
  vim.api.nvim_buf_clear_namespace(view.buf, namespace, 0, -1)
  local first_shown, last_shown = vim.fn.line('w0', win) - 1, vim.fn.line('w$', win) - 1
  local target, is_in_view = nil, false
  for _, link in ipairs(view.page.links or {}) do
    if link.line == line and is_about(link, source) then
      for _, run in ipairs(vim.list_extend(vim.list_slice(link.own), link.related)) do
        local first, last = run[1] + view.lines_before, run[2] + view.lines_before
        local look = { end_row = last + 1, hl_group = 'WarpgaugeLinked', hl_eol = true, strict = false }
        vim.api.nvim_buf_set_extmark(view.buf, namespace, first, 0, look)
        target, is_in_view = target or first, is_in_view or (first_shown <= first and first < last_shown)
      end
    end
  end
  if scrolls and target and not is_in_view then
    vim.api.nvim_win_call(win, function()
      local top = math.min(target - 1, vim.fn.line('$') - vim.fn.winheight(0) + 1)
      vim.fn.winrestview({ lnum = target + 1, col = 0, topline = math.max(top, 1) })
    end)
  end
end

--- Goes to the source line of the page's cursor. Returns whether there is one.
function M.jump(view)
  local link = link_at_cursor(view)
  if not link then
    return false
  end
  local win = window_with(link) or vim.fn.win_getid(vim.fn.winnr('#'))
  if win == 0 or win == vim.api.nvim_get_current_win() then
    win = vim.api.nvim_open_win(0, false, { split = 'above' })
  end
  vim.api.nvim_set_current_win(win)
  vim.cmd("normal! m'")
  if not is_about(link, 0) then
    local buf = vim.uri_to_bufnr(link.uri)
    vim.bo[buf].buflisted = true
    vim.cmd('hide buffer ' .. buf)
  end
  vim.api.nvim_win_set_cursor(0, { math.min(link.line + 1, vim.fn.line('$')), 0 })
  vim.cmd('normal! ^zv')
  return true
end

function M.follow(view)
  vim.api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI' }, {
    group = view.group,
    callback = function()
      M.mark(view, true)
    end,
  })
end

return M
