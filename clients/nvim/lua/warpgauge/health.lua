-- :checkhealth warpgauge
local locate = require('warpgauge.locate')
local project = require('warpgauge.project')

local M = {}

local DOCTOR_TIMEOUT_MS = 60000

local function check_toolchain(server, settings)
  vim.health.start('warpgauge doctor')
  local ok, result = pcall(function()
    return vim.system({ server, 'doctor' }, { text = true, env = { NO_COLOR = '1' } }):wait(DOCTOR_TIMEOUT_MS)
  end)
  if not ok then
    return vim.health.error(('%s does not start'):format(server), ':Warpgauge install')
  end
  local report = result.code == 0 and vim.health.ok or vim.health.error
  report(vim.trim(result.stdout .. result.stderr))
  if settings.nvcc then
    vim.health.info("The editor's server uses the setting 'nvcc' instead: " .. tostring(settings.nvcc))
  end
end

function M.check()
  vim.health.start('Server')
  -- The current buffer is the report itself.
  local root = project.root(math.max(vim.fn.bufnr('#'), 0))
  local settings = project.settings(root)
  local server, problem = locate.server(root)
  if problem then
    return vim.health.error(problem)
  end
  server = server or require('warpgauge.private').status_now().server
  if not server then
    local advice = { ':Warpgauge install' }
    advice[2] = locate.in_project(root) and ":Warpgauge trust, to use this project's own"
    return vim.health.error('No server found', advice)
  end
  vim.health.ok(server)
  vim.health.info(('%s is %s'):format(root, settings.trusted == true and 'trusted' or 'not trusted'))
  for _, client in ipairs(vim.lsp.get_clients({ name = 'warpgauge' })) do
    vim.health.ok('Running for ' .. client.root_dir)
  end
  check_toolchain(server, settings)
end

return M
