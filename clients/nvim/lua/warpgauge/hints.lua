-- Draws the server's inlay hints at the ends of lines.
local M = {}

local namespace = vim.api.nvim_create_namespace('warpgauge.hints')
local group = vim.api.nvim_create_augroup('warpgauge.hints', {})
local visible = true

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
end

local function draw(buf, hints)
  M.clear(buf)
  for _, hint in ipairs(hints) do
    if hint.position.line < vim.api.nvim_buf_line_count(buf) then
      vim.api.nvim_buf_set_extmark(buf, namespace, hint.position.line, 0, {
        virt_text = { { ' ' .. hint.label, highlight(hint.data or {}) } },
        hl_mode = 'combine',
        -- Before a diagnostic's text, which could push the figures off the screen.
        priority = 10,
        invalidate = true,
        undo_restore = false,
      })
    end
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
