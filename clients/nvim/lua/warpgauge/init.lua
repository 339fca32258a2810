-- The public functions. See :help warpgauge.
local M = {}

--- Replaces the settings, in running servers too. Optional: the plugin works without it.
---@param settings table?
function M.setup(settings)
  vim.g.warpgauge = settings or vim.g.warpgauge
  require('warpgauge.client').send_settings()
end

--- Text for 'statusline'; empty where warpgauge has nothing to say.
---@param buf integer? default: the current buffer
---@return string
function M.statusline(buf)
  return require('warpgauge.status').text(buf)
end

return M
