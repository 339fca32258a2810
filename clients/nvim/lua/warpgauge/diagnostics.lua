-- Keeps a compile error from showing twice, where clangd reports one on the same line.
local M = {}

-- By buffer: what the server last published, and how many of those show.
local published = {}

local function lines_with_other_errors(buf)
  local lines = {}
  for _, diagnostic in ipairs(vim.diagnostic.get(buf, { severity = vim.diagnostic.severity.ERROR })) do
    if diagnostic.source ~= 'warpgauge' then
      lines[diagnostic.lnum] = true
    end
  end
  return lines
end

-- During edits a hidden error stays hidden: the other server may only have been quicker to see the fix.
local function show(buf, entry)
  local taken = lines_with_other_errors(buf)
  local kept = vim.tbl_filter(function(diagnostic)
    return not (diagnostic.code == 'compile-error' and taken[diagnostic.range.start.line])
  end, vim.bo[buf].modified and entry.shown or entry.params.diagnostics)
  if not vim.deep_equal(kept, entry.shown) then
    entry.shown = kept
    vim.lsp.diagnostic.on_publish_diagnostics(
      nil,
      { uri = entry.params.uri, diagnostics = kept },
      entry.context
    )
  end
end

function M.on_publish(_, params, context)
  local buf = vim.uri_to_bufnr(params.uri)
  published[buf] = { params = params, context = context }
  show(buf, published[buf])
end

vim.api.nvim_create_autocmd('DiagnosticChanged', {
  group = vim.api.nvim_create_augroup('warpgauge.diagnostics', {}),
  callback = vim.schedule_wrap(function(event)
    local entry = published[event.buf]
    if entry and vim.lsp.buf_is_attached(event.buf, entry.context.client_id) then
      show(event.buf, entry)
    end
  end),
})

return M
