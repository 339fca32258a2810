-- The list of kernels as a quickfix list, in columns. While it shows, it follows the project.
local notify = require('warpgauge.notify')
local requests = require('warpgauge.requests')
local untitled = require('warpgauge.untitled')

local M = {}

local WIDEST_COLUMN = 48
local NARROWEST_COLUMN = 16
local SEPARATORS = #'|1234|   '

--- The list that was last asked for.
---@type { id: integer, root: string, sort: string, outdated: boolean? }?
local followed

local function widest(texts)
  return vim.iter(texts):map(vim.fn.strdisplaywidth):fold(0, math.max)
end

--- Padded, or cut after `head` characters: the end tells files apart, and a template's instances.
local function fitted(text, width, head)
  local length = vim.fn.strchars(text)
  if length > width then
    text = vim.fn.strcharpart(text, 0, head) .. '…' .. vim.fn.strcharpart(text, length - width + head + 1)
  end
  return text .. (' '):rep(width - vim.fn.strdisplaywidth(text))
end

local function window_of(id)
  local shown = vim.fn.getqflist({ id = 0, winid = 0 })
  return shown.id == id and shown.winid ~= 0 and shown.winid or nil
end

--- From the list itself, which :Cfilter and edits may have changed. Files and names give way to figures.
local function format(request)
  local items = vim.fn.getqflist({ id = request.id, items = 0 }).items
  local files, names, labels = {}, {}, {}
  for index, item in ipairs(items) do
    local is_untitled = item.bufnr ~= 0 and untitled.is(item.bufnr)
    files[index] = vim.fn.fnamemodify(vim.fn.bufname(item.bufnr), is_untitled and ':t' or ':~:.')
    if item.user_data then
      table.insert(names, item.user_data.name)
      table.insert(labels, item.user_data.label)
    end
  end
  local window = vim.fn.getwininfo(window_of(request.id) or -1)[1]
  local room = (window and window.width - window.textoff or vim.o.columns) - SEPARATORS - widest(labels)
  local name_width = math.min(widest(names), WIDEST_COLUMN)
  local file_width = math.min(widest(files), WIDEST_COLUMN, math.max(room - name_width, NARROWEST_COLUMN))
  name_width = math.min(widest(names), math.max(room - file_width, NARROWEST_COLUMN))
  local lines = {}
  for index = request.start_idx, request.end_idx do
    local item, kernel = items[index], items[index].user_data
    local text = kernel
      and fitted(kernel.name, name_width, math.floor(name_width / 2)) .. '  ' .. kernel.label
    table.insert(
      lines,
      ('%s|%4d| %s'):format(fitted(files[index], file_width, 0), item.lnum, text or item.text)
    )
  end
  return lines
end

local function items_of(listing)
  local items = {}
  local function add(row, item)
    item.filename, item.lnum = vim.uri_to_fname(row.uri), row.line + 1
    table.insert(items, item)
  end
  for _, failure in ipairs(listing.failures) do
    add(failure, { text = 'failed: ' .. failure.reason, type = 'E' })
  end
  for _, kernel in ipairs(listing.kernels) do
    local name, label = kernel.name, kernel.label
    add(kernel, { text = ('%s  %s'):format(name, label), user_data = { name = name, label = label } })
  end
  return items
end

local function ask(client, sort, on_items)
  requests.execute(client, 'warpgauge.watchKernels', { scope = 'workspace', sort = sort }, function(listing)
    on_items(items_of(listing))
  end, function(err)
    if err.code ~= vim.lsp.protocol.ErrorCodes.RequestCancelled then
      notify.error(err.message)
    elseif followed then
      -- The next change must not start the scan again.
      vim.fn.setqflist({}, 'a', { id = followed.id, title = 'warpgauge: kernels, no longer updated' })
      followed = nil
    end
  end)
end

local function refresh()
  local list = followed
  -- By its root, as the server may have been restarted.
  local client = vim.iter(vim.lsp.get_clients({ name = 'warpgauge' })):find(function(each)
    return list and each.root_dir == list.root
  end)
  if not (client and list.outdated and window_of(list.id)) then
    return
  end
  list.outdated = false
  ask(client, list.sort, function(items)
    local window = window_of(list.id)
    local view = window and vim.api.nvim_win_call(window, vim.fn.winsaveview)
    local current = math.min(vim.fn.getqflist({ id = list.id, idx = 0 }).idx, #items)
    vim.fn.setqflist({}, 'r', { id = list.id, items = items, idx = math.max(current, 1) })
    if window then
      vim.api.nvim_win_call(window, function()
        vim.fn.winrestview(view)
      end)
    end
  end)
end

local function outdate(client)
  if followed and client and client.name == 'warpgauge' and client.root_dir == followed.root then
    followed.outdated = true
    refresh()
  end
end

function M.on_changed(_, _, context)
  outdate(vim.lsp.get_client_by_id(context.client_id))
end

function M.show(client, sort)
  ask(client, sort, function(items)
    if #items == 0 then
      return notify.info('no kernels found')
    end
    local title = 'warpgauge: kernels by ' .. sort
    -- The window comes first, since the columns depend on its width.
    vim.fn.setqflist({}, ' ', { title = title, quickfixtextfunc = format })
    followed = { id = vim.fn.getqflist({ id = 0 }).id, root = client.root_dir, sort = sort }
    vim.cmd('botright copen')
    vim.fn.setqflist({}, 'r', { id = followed.id, items = items })
  end)
end

local group = vim.api.nvim_create_augroup('warpgauge.quickfix', {})
vim.api.nvim_create_autocmd('BufWinEnter', { group = group, callback = vim.schedule_wrap(refresh) })
vim.api.nvim_create_autocmd('LspAttach', {
  group = group,
  callback = function(event)
    outdate(vim.lsp.get_client_by_id(event.data.client_id))
  end,
})

return M
