-- Shows a page from the server beside the source. Each page replaces the last.
local links = require('warpgauge.links')
local placement = require('warpgauge.placement')

local M = {}

-- Vim's own "sass" is the style-sheet language.
local FILETYPES = { text = 'text', shell = 'sh', sass = 'cudasass', ptx = 'ptx', diff = 'diff' }

---@class warpgauge.View
---@field buf integer
---@field group integer of the autocommands that end with the buffer
---@field page table
---@field lines_before integer of a notice above the page's text
---@field width integer? that a table was last drawn for
---@field draw fun(page: table, notice: string?)

-- The latest view whose page has an id. Later pages with that id replace it where it stands.
local growing

local function run(view, action)
  local client = require('warpgauge.client').find(vim.uri_to_bufnr(view.page.uri))
  if client then
    require('warpgauge.requests').execute(client, action.command, action.argument)
  end
end

local function enter(view)
  local action = vim.iter(view.page.actions or {}):find(function(each)
    return each.line == vim.fn.line('.') - 1 - view.lines_before
  end)
  if action then
    run(view, action)
  elseif not links.jump(view) then
    require('warpgauge.notify').warn(
      view.page.actions and 'this line has nothing to apply' or 'this line has no source line'
    )
  end
end

local function new_view()
  local buf = vim.api.nvim_create_buf(false, true)
  local view = { buf = buf, group = vim.api.nvim_create_augroup('warpgauge.page.' .. buf, {}) }
  function view.draw(page, notice)
    notice = notice or page.stale and ('Stale: %s\n\n'):format(page.stale) or ''
    local offer = page.actions and page.actions[1] and 'Press Enter on a row to apply it.' or ''
    view.page, view.lines_before = page, select(2, notice:gsub('\n', ''))
    local lines = vim.split(notice .. page.text .. offer, '\r?\n', { trimempty = true })
    vim.bo[buf].modifiable = true
    vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
    vim.bo[buf].modifiable = false
    -- A long page may be scrolled away from its notice.
    local state = view.lines_before > 0 and '%#WarningMsg#stale' or notice ~= '' and 'updating…' or nil
    for _, win in ipairs(vim.fn.win_findbuf(buf)) do
      vim.wo[win][0].winbar = vim.fn.line('w0', win) > 1 and state or ''
    end
    links.mark(view, false)
  end
  vim.b[buf].warpgauge_page = true
  vim.bo[buf].undolevels = -1
  vim.bo[buf].modeline = false
  vim.bo[buf].bufhidden = 'wipe'
  vim.api.nvim_create_autocmd('BufWipeout', {
    buffer = buf,
    callback = function()
      vim.api.nvim_del_augroup_by_id(view.group)
      if view == growing and type(view.page.stop) == 'table' then
        run(view, view.page.stop)
      end
    end,
  })
  return view
end

local function grow(page)
  if not vim.api.nvim_buf_is_valid(growing.buf) then
    return
  end
  local was_following = growing.page.refresh
  growing.draw(page)
  if page.refresh and not was_following then
    require('warpgauge.following').follow(growing)
  end
end

function M.show(page)
  if page.id and growing and growing.page.id == page.id then
    return grow(page)
  end
  local view = new_view()
  local buf = view.buf
  view.draw(page)
  growing = page.id and view or growing
  local win = placement.open(buf, page.hint)
  if page.refresh then
    require('warpgauge.following').follow(view)
  end
  if page.links then
    links.follow(view)
  end
  if page.links or page.actions then
    vim.keymap.set('n', '<CR>', function()
      enter(view)
    end, { buffer = buf, desc = page.links and 'Go to the source line' or 'Apply this row' })
  end
  -- Another tab may hold a page of this name.
  pcall(vim.api.nvim_buf_set_name, buf, 'warpgauge://' .. page.title)
  vim.bo[buf].filetype = FILETYPES[page.language] or 'text'
  vim.wo[win][0].wrap = page.language == 'shell' or page.language == 'text'
  vim.wo[win][0].linebreak = true
  vim.wo[win][0].number = false
  vim.wo[win][0].relativenumber = false
  vim.wo[win][0].signcolumn = 'no'
  vim.wo[win][0].spell = false
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buf, nowait = true, desc = 'Close the page' })
end

return M
