-- Draws the server's inlay hints at the ends of lines.
local M = {}

local namespace = vim.api.nvim_create_namespace('warpgauge.hints')
local group = vim.api.nvim_create_augroup('warpgauge.hints', {})
local visible = true
-- By buffer, the hint of each extmark.
local drawn = {}

local LINKS = {
  WarpgaugeHint = 'DiagnosticInfo',
  WarpgaugeWarning = 'DiagnosticWarn',
  WarpgaugeError = 'DiagnosticError',
  WarpgaugeMuted = 'Comment',
  WarpgaugeLiveLow = 'Comment',
  WarpgaugeLiveMedium = 'DiagnosticInfo',
  WarpgaugeLiveHigh = 'DiagnosticWarn',
}
local TONES = { warning = 'WarpgaugeWarning', error = 'WarpgaugeError', muted = 'WarpgaugeMuted' }

for name, link in pairs(LINKS) do
  vim.api.nvim_set_hl(0, name, { link = link, default = true })
end

local function highlight(data)
  if data.kind == 'live' and data.tone ~= 'muted' and type(data.heat) == 'number' then
    return data.heat > 0.85 and 'WarpgaugeLiveHigh'
      or data.heat > 0.5 and 'WarpgaugeLiveMedium'
      or 'WarpgaugeLiveLow'
  end
  return TONES[data.tone] or 'WarpgaugeHint'
end

function M.clear(buf)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  drawn[buf] = nil
end

local function draw(buf, hints)
  M.clear(buf)
  drawn[buf] = {}
  for _, hint in ipairs(hints) do
    if hint.position.line < vim.api.nvim_buf_line_count(buf) then
      local id = vim.api.nvim_buf_set_extmark(buf, namespace, hint.position.line, 0, {
        virt_text = { { ' ' .. hint.label, highlight(hint.data or {}) } },
        hl_mode = 'combine',
        -- Before a diagnostic's text, which could push the figures off the screen.
        priority = 10,
        invalidate = true,
        undo_restore = false,
      })
      drawn[buf][id] = hint
    end
  end
end

--- The hint at a result of getmousepos(), and its buffer. A count of live registers has no hover.
function M.under(mouse)
  local buf = mouse.line > 0 and vim.api.nvim_win_get_buf(mouse.winid)
  if not drawn[buf] then
    return
  end
  local line_end = vim.fn.screenpos(mouse.winid, mouse.line, vim.fn.col({ mouse.line, '$' }, mouse.winid))
  local row, found, width = mouse.line - 1, nil, 0
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(buf, namespace, { row, 0 }, { row, -1 }, {})) do
    local hint = drawn[buf][mark[1]]
    found = hint.data.kind ~= 'live' and hint or found
    -- Neovim leaves a cell before each, and the label has a space of its own.
    width = width + 2 + vim.fn.strdisplaywidth(hint.label)
  end
  local offset = mouse.screencol - line_end.col
  if mouse.screenrow == line_end.row and offset >= 2 and offset < width then
    return found, buf
  end
end

function M.request(client, buf)
  if not visible or not vim.api.nvim_buf_is_loaded(buf) then
    return
  end
  local tick = vim.b[buf].changedtick
  client:request('textDocument/inlayHint', {
    textDocument = vim.lsp.util.make_text_document_params(buf),
    range = {
      start = { line = 0, character = 0 },
      ['end'] = { line = vim.api.nvim_buf_line_count(buf), character = 0 },
    },
  }, function(err, hints)
    if err or not visible or not vim.lsp.buf_is_attached(buf, client.id) then
      return
    elseif vim.b[buf].changedtick == tick then
      draw(buf, hints or {})
    else
      M.request(client, buf)
    end
  end, buf)
end

local function request_all(client)
  for buf in pairs(client.attached_buffers) do
    M.request(client, buf)
  end
end

function M.on_refresh(_, _, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  if client then
    request_all(client)
  end
  return vim.NIL
end

function M.toggle()
  visible = not visible
  vim.iter(vim.api.nvim_list_bufs()):each(M.clear)
  vim.iter(vim.lsp.get_clients({ name = 'warpgauge' })):each(request_all)
end

-- The server knows where the figures belong in the edited text before it has compiled it.
vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, {
  group = group,
  callback = function(event)
    for _, client in ipairs(vim.lsp.get_clients({ name = 'warpgauge', bufnr = event.buf })) do
      M.request(client, event.buf)
    end
  end,
})

return M
