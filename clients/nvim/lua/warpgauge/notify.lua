local M = {}

local shows_progress = false

local function at(level)
  return function(message)
    shows_progress = false
    vim.notify('warpgauge: ' .. message, level)
  end
end

M.info = at(vim.log.levels.INFO)
M.warn = at(vim.log.levels.WARN)
-- The built-in handler turns the level ERROR into a Vim error, with a traceback inside a command.
M.error = vim.schedule_wrap(at(vim.log.levels.ERROR))

--- A passing note: cut to one line so that it never asks for Enter, and kept out of :messages.
--- Without a message, removes the last note.
function M.progress(message)
  if not (message or shows_progress) then
    return
  end
  shows_progress = message ~= nil
  local text = message and vim.fn.strcharpart('warpgauge: ' .. message, 0, vim.v.echospace) or ''
  if vim.api.nvim_get_mode().mode ~= 'c' then
    vim.api.nvim_echo({ { text } }, false, {})
  end
end

return M
