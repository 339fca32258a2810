-- The projects that the user trusts. The list lies outside all of them, so none can add itself.
local M = {}

local function list_path()
  return vim.fs.joinpath(vim.fn.stdpath('state'), 'warpgauge', 'trusted.json')
end

local function read()
  local ok, roots = pcall(function()
    return vim.json.decode(table.concat(vim.fn.readfile(list_path())))
  end)
  return ok and type(roots) == 'table' and roots or {}
end

local function key(root)
  return vim.uv.fs_realpath(root) or root
end

function M.has(root)
  return read()[key(root)] == true
end

function M.set(root, trusted)
  local roots = read()
  roots[key(root)] = trusted or nil
  vim.fn.mkdir(vim.fs.dirname(list_path()), 'p')
  vim.fn.writefile({ vim.json.encode(roots) }, list_path())
end

return M
