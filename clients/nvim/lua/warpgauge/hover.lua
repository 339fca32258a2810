-- Fits hovers into the window, and shows the hover of the hint that the mouse points at.
local hints = require('warpgauge.hints')

local M = {}

local REST = '… :Warpgauge describe shows the rest'
-- A border, or the fences of the code block.
local FRAME_LINES = 2

local function lines_of(paragraphs)
  return vim.split(table.concat(paragraphs, '\n'), '\n')
end

-- Neovim cuts a hover off, without a sign, where it is higher than the room above or below its row.
local function fitted(markdown, win, row)
  local lines = vim.split(markdown, '\n')
  local room = math.max(row - 1, vim.fn.winheight(win) - row) - FRAME_LINES
  if #lines - 2 <= room then
    return markdown
  end
  local opening, closing = table.remove(lines, 1), table.remove(lines)
  -- The empty lines go first, and then the end. A chart is shown whole or not at all.
  local paragraphs = {}
  for _, paragraph in ipairs(vim.split(table.concat(lines, '\n'), '\n\n')) do
    table.insert(paragraphs, paragraph)
    if paragraph:find('┤', 1, true) and #lines_of(paragraphs) >= room then
      table.remove(paragraphs)
    end
  end
  local kept = vim.list_slice(lines_of(paragraphs), 1, math.max(room - 1, 1))
  local is_whole = #kept == #vim.tbl_filter(function(line)
    return line ~= ''
  end, lines)
  return table.concat(vim.iter({ opening, kept, is_whole and {} or REST, closing }):flatten():totable(), '\n')
end

--- Neovim's hover takes no handler from a client's configuration, so the request itself is wrapped.
function M.fit_those_of(client)
  local request = client.request
  function client.request(self, method, params, handler, ...)
    if method ~= 'textDocument/hover' or not handler then
      return request(self, method, params, handler, ...)
    end
    return request(self, method, params, function(err, result, ...)
      if result then
        result.contents.value = fitted(result.contents.value, 0, vim.fn.winline())
      end
      return handler(err, result, ...)
    end, ...)
  end
end

-- The hint that the mouse is on, and the window with its hover.
local pointed = {}

local function show_hover(client, buf, mouse, wanted)
  client:request('inlayHint/resolve', wanted.hint, function(_, hint)
    if pointed ~= wanted or not (hint and hint.tooltip) or not vim.api.nvim_win_is_valid(mouse.winid) then
      return
    end
    local lines = vim.split(fitted(hint.tooltip.value, mouse.winid, mouse.winrow), '\n')
    local _, win = vim.lsp.util.open_floating_preview(lines, 'markdown', { focus = false })
    -- Its own option `relative` takes the mouse's line in the buffer for a row of the window.
    local is_above = mouse.winrow - 1 > vim.fn.winheight(mouse.winid) - mouse.winrow
    vim.api.nvim_win_set_config(win, {
      relative = 'editor',
      anchor = is_above and 'SW' or 'NW',
      row = is_above and mouse.screenrow - 1 or mouse.screenrow,
      col = mouse.screencol - 1,
      height = vim.api.nvim_win_text_height(win, {}).all,
    })
    wanted.win = win
  end, buf)
end

local function follow_mouse()
  local mouse = vim.fn.getmousepos()
  local is_open = pointed.win and vim.api.nvim_win_is_valid(pointed.win)
  if is_open and mouse.winid == pointed.win then
    return
  end
  local hint, buf = hints.under(mouse)
  if is_open and hint == pointed.hint then
    return
  elseif is_open then
    vim.api.nvim_win_close(pointed.win, true)
  end
  pointed = { hint = hint }
  local client = hint and vim.lsp.get_clients({ name = 'warpgauge', bufnr = buf })[1]
  if client then
    show_hover(client, buf, mouse, pointed)
  end
end

-- Listening takes no key from the user. Neovim tells of moves only with 'mousemoveevent'.
local POINTING = { [vim.keycode('<LeftRelease>')] = true, [vim.keycode('<MouseMove>')] = true }
vim.on_key(function(_, typed)
  if POINTING[typed] then
    vim.schedule(follow_mouse)
  end
end, vim.api.nvim_create_namespace('warpgauge.hover'))

return M
