-- Neovim cuts a hover off, without a sign, where it is higher than the room above or below the cursor.
local M = {}

local REST = '… :Warpgauge describe shows the rest'
-- A border, or the fences of the code block.
local FRAME_LINES = 2

local function fitted(markdown)
  local lines = vim.split(markdown, '\n')
  local room = math.max(vim.fn.winline() - 1, vim.fn.winheight(0) - vim.fn.winline()) - FRAME_LINES
  if #lines - 2 <= room then
    return markdown
  end
  local opening, closing = table.remove(lines, 1), table.remove(lines)
  -- The chart and the empty lines go first.
  local paragraphs = vim.tbl_filter(function(paragraph)
    return not paragraph:find('┤', 1, true)
  end, vim.split(table.concat(lines, '\n'), '\n\n'))
  local kept = vim.list_slice(vim.split(table.concat(paragraphs, '\n'), '\n'), 1, math.max(room - 1, 1))
  return table.concat({ opening, table.concat(kept, '\n'), REST, closing }, '\n')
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
        result.contents.value = fitted(result.contents.value)
      end
      return handler(err, result, ...)
    end, ...)
  end
end

return M
