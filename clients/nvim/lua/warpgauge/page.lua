-- Shows a page from the server beside the source. Each page replaces the last.
local M = {}

-- Vim's own "sass" is the style-sheet language.
local FILETYPES = { text = 'text', shell = 'sh', sass = 'cudasass', ptx = 'ptx', diff = 'diff' }

local function page_window()
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(win)
    return vim.b[vim.api.nvim_win_get_buf(win)].warpgauge_page
  end)
end

-- The latest page that has an id, which later pages with that id replace where it stands.
local growing = {}

local function run(action)
  local client = require('warpgauge.client').find(vim.uri_to_bufnr(growing.uri))
  if client then
    require('warpgauge.requests').execute(client, action.command, action.argument)
  end
end

local function offer_actions(buf)
  vim.keymap.set('n', '<CR>', function()
    local action = vim.iter(growing.page.actions):find(function(each)
      return each.line == vim.fn.line('.') - 1
    end)
    if action then
      run(action)
    else
      require('warpgauge.notify').warn('this line has nothing to apply')
    end
  end, { buffer = buf, desc = 'Apply this row' })
  local own = growing
  vim.api.nvim_create_autocmd('BufWipeout', {
    buffer = buf,
    callback = function()
      if own == growing and type(own.page.stop) == 'table' then
        run(own.page.stop)
      end
    end,
  })
end

function M.show(page)
  local text = page.text .. (page.actions and page.actions[1] and 'Press Enter on a row to apply it.' or '')
  if page.id and growing.page and growing.page.id == page.id then
    growing.page = page
    return vim.api.nvim_buf_is_valid(growing.buf) and growing.draw(text)
  end
  local buf = vim.api.nvim_create_buf(false, true)
  local function draw(lines)
    vim.bo[buf].modifiable = true
    vim.api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(lines, '\r?\n', { trimempty = true }))
    vim.bo[buf].modifiable = false
  end
  vim.bo[buf].undolevels = -1
  draw(text)
  if page.id then
    growing = { page = page, buf = buf, draw = draw, uri = page.uri }
    offer_actions(buf)
  end
  if page.refresh then
    require('warpgauge.following').follow(buf, page, draw)
  end
  vim.b[buf].warpgauge_page = true
  vim.bo[buf].modeline = false
  vim.bo[buf].bufhidden = 'wipe'

  local win = page_window()
  if win then
    vim.api.nvim_win_set_buf(win, buf)
    vim.api.nvim_set_current_win(win)
  else
    win = vim.api.nvim_open_win(buf, true, { split = vim.o.columns >= 180 and 'right' or 'below' })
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
