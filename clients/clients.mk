# The editor clients: packing, linting, and the real editors that tests drive.

.PHONY: vsix vscode-settings screenshots lint-clients editor-tools chromium

VSCODE := clients/vscode
VSIX := dist/warpgauge.vsix
NODE_MODULES := $(VSCODE)/node_modules/.package-lock.json
EDITORS := .tools/editors
SERVER_FILES := pyproject.toml $(shell find server docs/findings -type f -not -path '*/__pycache__/*')

need = command -v $(1) >/dev/null || { echo "make: $@ needs $(1). $(2)" >&2; exit 1; }

$(NODE_MODULES): $(VSCODE)/package-lock.json
	@$(call need,npm,Install Node.js 20 or later.)
	cd $(VSCODE) && npm ci --ignore-scripts --loglevel=error
	touch $@

vsix: $(VSIX)

$(VSIX): .venv/.product $(NODE_MODULES) $(SERVER_FILES) clients/private_server.py LICENSE \
		$(wildcard $(addprefix $(VSCODE)/,src/* syntaxes/* *.json *.png *.md pack.py) docs/images/*.png)
	$(BIN)/python $(VSCODE)/pack.py $@

vscode-settings: .venv/.product
	$(BIN)/python $(VSCODE)/sync_settings.py

# Each folder of .tools is a conda-forge environment.
PACKAGES_editors := nvim=0.12 helix tmux clang-tools selene=0.29 stylua=2
PACKAGES_nvim-oldest := nvim=0.11
PACKAGES_code-server := code-server=4.114

.tools/%/.installed:
	@$(call need,micromamba,It fetches the editors and linters from conda-forge: see mamba.readthedocs.io.)
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --channel conda-forge $(PACKAGES_$*)
	touch $@

.venv/.playwright: .venv/.dev
	$(BIN)/pip install --quiet playwright
	touch $@

chromium:
	@test -n "$$CHROMIUM" || { command -v chromium || command -v chromium-browser; } >/dev/null || { \
		if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
			apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null; \
		else \
			echo "make: the VS Code tests need Chromium. Install it, or set CHROMIUM to its path." >&2; exit 1; \
		fi; }

editor-tools: $(VSIX) .venv/.playwright chromium \
	$(EDITORS)/.installed .tools/nvim-oldest/.installed .tools/code-server/.installed

lint-clients: $(NODE_MODULES) $(EDITORS)/.installed
	cd $(VSCODE) && npm run --silent lint
	cd clients/nvim && $(abspath $(EDITORS))/bin/selene --quiet . && $(abspath $(EDITORS))/bin/stylua --check .

screenshots: editor-tools
	PYTHONPATH=tests $(BIN)/python -m editors.screenshots

lint: lint-clients
test: editor-tools
