-- The list of kernels as a quickfix list, in columns.
local M = {}

local WIDEST_COLUMN = 48

local function padder(texts)
  local widest = vim.iter(texts):map(vim.fn.strdisplaywidth):fold(0, math.max)
  return function(index)
    local missing = math.min(widest, WIDEST_COLUMN) - vim.fn.strdisplaywidth(texts[index])
    return texts[index] .. (' '):rep(missing)
  end
end

--- From the list itself, which :Cfilter and edits may have changed.
local function format(request)
  local items = vim.fn.getqflist({ id = request.id, items = 0 }).items
  local file = padder(vim.tbl_map(function(item)
    return vim.fn.fnamemodify(vim.fn.bufname(item.bufnr), ':~:.')
  end, items))
  local lines = {}
  for index = request.start_idx, request.end_idx do
    table.insert(lines, ('%s|%4d| %s'):format(file(index), items[index].lnum, items[index].text))
  end
  return lines
end

function M.show(title, kernels)
  local name = padder(vim.tbl_map(function(kernel)
    return kernel.name
  end, kernels))
  local items = {}
  for index, kernel in ipairs(kernels) do
    local text = ('%s  %s'):format(name(index), kernel.label)
    items[index] = { filename = vim.uri_to_fname(kernel.uri), lnum = kernel.line + 1, text = text }
  end
  vim.fn.setqflist({}, ' ', { title = title, items = items, quickfixtextfunc = format })
  vim.cmd('botright copen')
end

return M
