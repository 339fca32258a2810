-- Picks an architecture or a GPU.
local notify = require('warpgauge.notify')
local requests = require('warpgauge.requests')

local M = {}

local DEFAULT = { arch = 'default', description = 'automatic: from the settings, the build or the GPU' }
local SEARCH = { arch = 'a GPU…', description = 'search by name' }

local function question()
  return { uri = vim.uri_from_bufnr(0), gpus = true }
end

local function squeezed(text)
  return (text:lower():gsub('%s', ''))
end

local function matching(choices, text)
  return vim.tbl_filter(function(choice)
    return squeezed(choice.arch):find(squeezed(text), 1, true) ~= nil
  end, choices)
end

local function set(client, arch, on_error)
  requests.execute(
    client,
    'warpgauge.setArch',
    { arch = arch == 'default' and vim.NIL or arch },
    nil,
    on_error
  )
end

local function offer(choices, on_choice)
  vim.ui.select(choices, {
    prompt = 'Architecture or GPU',
    format_item = function(item)
      return vim.trim(('%-26s %s %s'):format(item.arch, item.current and '*' or ' ', item.description))
    end,
  }, function(item)
    if item then
      on_choice(item)
    end
  end)
end

--- Takes a name that the server knows, and otherwise offers the names that hold the text.
local function search(client, text)
  set(client, text, function(err)
    requests.execute(client, 'warpgauge.listArchs', question(), function(choices)
      local found = matching(choices, text)
      if #found == 0 then
        return notify.error(err.message)
      end
      offer(found, function(item)
        set(client, item.arch)
      end)
    end)
  end)
end

--- Neovim's own menu cannot be searched, and would fill six screens. Those of plugins can.
local function menu_has_search()
  return not debug.getinfo(vim.ui.select, 'S').source:find('vim/ui%f[^%w_]')
end

function M.choose(client, text)
  if text then
    return search(client, text)
  end
  requests.execute(client, 'warpgauge.listArchs', question(), function(choices)
    if not menu_has_search() then
      choices = vim.tbl_filter(function(choice)
        return choice.current or not choice.gpu
      end, choices)
      table.insert(choices, SEARCH)
    end
    offer({ DEFAULT, unpack(choices) }, function(item)
      if item ~= SEARCH then
        return set(client, item.arch)
      end
      vim.ui.input({ prompt = "Part of the GPU's name: " }, function(typed)
        if typed then
          -- The server reads an empty name as "default".
          search(client, typed == '' and ' ' or typed)
        end
      end)
    end)
  end)
end

--- Completions of the word `lead`, which follows the words `before` of a name.
function M.complete(client, before, lead)
  local params = { command = 'warpgauge.listArchs', arguments = { question() } }
  local reply = client and client:request_sync('workspace/executeCommand', params, 5000)
  local typed = before == '' and '' or before:lower() .. ' '
  return vim
    .iter(matching({ DEFAULT, unpack(reply and reply.result or {}) }, typed .. lead))
    :map(function(choice)
      return vim.startswith(choice.arch:lower(), typed) and choice.arch:sub(#typed + 1) or nil
    end)
    :totable()
end

return M
