# The editor clients: packing, linting, and the real editors that tests drive.

.PHONY: vsix vscode-settings screenshots lint-clients editor-tools

VSCODE := clients/vscode
VSIX := dist/warpgauge.vsix
NODE_MODULES := $(VSCODE)/node_modules/.package-lock.json
EDITORS := .tools/editors
# Seen from clients/nvim: the plugin, and what leads to it from the root.
LUA := . ../../plugin ../../lua
SERVER_FILES := pyproject.toml $(shell find server docs/findings -type f -not -path '*/__pycache__/*')

PACKAGES_node := nodejs=22
PACKAGES_editors := nvim=0.12 helix tmux clang-tools selene=0.29 stylua=2
PACKAGES_nvim-oldest := nvim=0.11
PACKAGES_code-server := code-server=4.114
# Firefox does not name the libraries it loads. Its version goes with Playwright's in pyproject.toml.
PACKAGES_browser := firefox=157 gtk3 alsa-lib dbus font-ttf-dejavu-sans-mono

WITH_NODE := PATH="$(abspath .tools/node/bin):$$PATH"

$(NODE_MODULES): $(VSCODE)/package-lock.json .tools/node/.installed
	cd $(VSCODE) && $(WITH_NODE) npm ci --ignore-scripts --loglevel=error
	touch $@

vsix: $(VSIX)

$(VSIX): .venv/.product $(NODE_MODULES) $(SERVER_FILES) clients/private_server.py LICENSE \
		$(wildcard $(addprefix $(VSCODE)/,src/* syntaxes/* *.json *.png *.md pack.py) docs/images/*.png)
	$(WITH_NODE) $(BIN)/python $(VSCODE)/pack.py $@

vscode-settings: .venv/.product
	$(BIN)/python $(VSCODE)/sync_settings.py

editor-tools: $(VSIX) $(PROGRAMS) $(EDITORS)/.installed \
	.tools/nvim-oldest/.installed .tools/code-server/.installed .tools/browser/.installed

lint-clients: $(NODE_MODULES) $(EDITORS)/.installed
	cd $(VSCODE) && $(WITH_NODE) npm run --silent lint
	cd clients/nvim && $(abspath $(EDITORS))/bin/selene --quiet $(LUA)
	cd clients/nvim && $(abspath $(EDITORS))/bin/stylua --config-path stylua.toml --check $(LUA)

# Playwright cannot make Firefox draw the icon's clear background.
screenshots: export CHROMIUM ?= $(shell command -v chromium || command -v chromium-browser)
screenshots: editor-tools
	@test -n "$$CHROMIUM" || { echo "make: $@ needs Chromium. Install it, or set CHROMIUM to its path." >&2; exit 1; }
	PYTHONPATH=tests $(BIN)/python -m editors.screenshots

lint: lint-clients
test: editor-tools
