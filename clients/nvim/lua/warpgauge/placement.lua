-- Where a page opens: right of the source, or below it where the kernel's hint would be cut off.
local M = {}

local LEAST_COLUMNS = 80

local function page_window()
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(win)
    return vim.b[vim.api.nvim_win_get_buf(win)].warpgauge_page
  end)
end

--- The columns that a page would get at the right of a window, or nil if they are too few.
local function room_beside(win, hint)
  local width = vim.api.nvim_win_get_width(win)
  local needed = hint and hint.columns + vim.fn.getwininfo(win)[1].textoff or 0
  local room = width - math.max(needed, math.floor(width / 2)) - 1
  return room >= LEAST_COLUMNS and room or nil
end

--- The least that the next page gets, before its hint is known.
function M.expected_width()
  local win = page_window()
  return win and vim.api.nvim_win_get_width(win) or math.min(vim.api.nvim_win_get_width(0), LEAST_COLUMNS)
end

--- Gives the source the lines from its hint to its cursor, while that leaves the page a third.
local function keep_in_view(source, line, whole_height)
  vim.api.nvim_win_call(source, function()
    local needed = vim.api.nvim_win_text_height(0, {
      start_row = math.min(line, vim.fn.line('.')) - 1,
      end_row = math.max(line, vim.fn.line('.')) - 1,
    }).all + 2 * vim.o.scrolloff
    if needed > whole_height * 2 / 3 then
      return
    end
    vim.api.nvim_win_set_height(0, math.max(needed, vim.api.nvim_win_get_height(0)))
    if line < vim.fn.line('w0') or line > vim.fn.line('w$') then
      vim.fn.winrestview({ topline = math.max(math.min(line, vim.fn.line('.')) - vim.o.scrolloff, 1) })
    end
  end)
end

--- Shows a page's buffer in place of the last page, and enters its window.
function M.open(buf, hint)
  local win = page_window()
  if win then
    vim.api.nvim_win_set_buf(win, buf)
    vim.api.nvim_set_current_win(win)
    return win
  end
  local source = vim.api.nvim_get_current_win()
  local room, height = room_beside(source, hint), vim.api.nvim_win_get_height(source)
  local showed_hint = hint
    and hint.uri == vim.uri_from_bufnr(0)
    and vim.fn.line('w0') <= hint.line + 1
    and hint.line < vim.fn.line('w$')
  win = vim.api.nvim_open_win(buf, true, room and { split = 'right', width = room } or { split = 'below' })
  if showed_hint and not room then
    keep_in_view(source, hint.line + 1, height)
  end
  return win
end

return M
