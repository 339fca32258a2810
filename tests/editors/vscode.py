"""Runs the packed extension in code-server, and drives it through a browser."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess

from playwright.sync_api import Browser, Playwright, expect, sync_playwright

from editors.machine import CHECKOUT, CLANGD, PATIENCE_S, TOOLS, wait_until

VSIX = CHECKOUT / "dist/warpgauge.vsix"
CODE_SERVER = [TOOLS / "code-server/bin/node", TOOLS / "code-server/share/code-server/out/node/entry.js"]
FIREFOX = TOOLS / "browser/bin/FirefoxApp/firefox"
QUIET_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.editor.enablePreview": False,
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "editor.autoClosingBrackets": "never",
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
}

expect.set_options(timeout=PATIENCE_S * 1000)


def launch_browser(playwright: Playwright) -> Browser:
    # No name is looked up, so that the browser reaches nothing but code-server.
    if program := os.environ.get("CHROMIUM"):
        offline = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]
        return playwright.chromium.launch(executable_path=program, args=offline)
    assert FIREFOX.exists(), "Firefox is missing: run make editor-tools"
    return playwright.firefox.launch(
        channel="moz-firefox",  # Mozilla's own build, not Playwright's patched one.
        executable_path=FIREFOX,
        env={**os.environ, "LD_LIBRARY_PATH": str(TOOLS / "browser/lib")},
        firefox_user_prefs={"network.dns.disabled": True, "network.proxy.type": 0},
    )


@contextlib.contextmanager
def browser_page(**options):
    with sync_playwright() as playwright, launch_browser(playwright) as browser:
        page = browser.new_page(**options)
        page.set_default_timeout(PATIENCE_S * 1000)
        yield page


def add_clangd_extension(extensions):
    source = CHECKOUT / "tests/editors/clangd_extension"
    modules = CHECKOUT / "clients/vscode/node_modules"
    target = extensions / "tests.clangd-0.0.1"
    shutil.copytree(source, target)
    (target / "node_modules").symlink_to(modules)


@contextlib.contextmanager
def code_server(machine, options):
    """Yields its address."""
    # VSCODE_CLI keeps it from taking PATH from a login shell.
    extra = {"EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1", "CLANGD": str(CLANGD)}
    environment = {**machine.environment, **extra}
    command = [*CODE_SERVER, "--config", machine.folder / "code-server.yaml"]
    command += ["--user-data-dir", machine.folder / "user", "--extensions-dir", machine.folder / "extensions"]
    subprocess.run([*command, "--install-extension", VSIX], env=environment, check=True, capture_output=True)
    command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", *options]
    command += ["--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    log = machine.folder / "code-server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield wait_until(lambda: re.search(r"listening on (http://\S+)", log.read_text()), log.read_text)[1]
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def vscode(machine, *, settings=(), clangd=False, restricted=False, size=(1500, 1000), scale=1):
    if clangd:
        add_clangd_extension(machine.folder / "extensions")
    user_settings = machine.folder / "user/User/settings.json"
    user_settings.parent.mkdir(parents=True, exist_ok=True)
    user_settings.write_text(json.dumps({**QUIET_SETTINGS, **dict(settings)}))
    viewport = {"width": size[0], "height": size[1]}
    with (
        code_server(machine, [] if restricted else ["--disable-workspace-trust"]) as address,
        browser_page(viewport=viewport, device_scale_factor=scale) as page,
    ):
        page.goto(f"{address}?folder={machine.project}")
        try:
            yield Workbench(page)
        except Exception as error:
            page.screenshot(path=machine.folder / "failure.png")
            error.add_note(f"The screen is in {machine.folder / 'failure.png'}")
            raise


class Workbench:
    def __init__(self, page):
        self.page = page
        self.status = page.locator('[id="warpgauge.warpgauge.status"]')
        self.messages = page.locator(".notifications-toasts .notification-list-item-message")
        self.kernels = page.get_by_role("tree", name="Kernels").get_by_role("treeitem")
        self.problems = page.locator(".markers-panel .monaco-list-row:has(.marker-message)")
        self.lenses = page.locator(".codelens-decoration a")
        self.web_page = page.frame_locator("iframe.webview").frame_locator("#active-frame")

    def open(self, name):
        self.page.locator(".explorer-folders-view").get_by_role("treeitem", name=name, exact=True).click()
        expect(self.page.locator(f'.monaco-editor[data-uri$="/{name}"] .view-line').first).to_be_visible()

    def line(self, text):
        """A line as it is drawn, with its hints."""
        return self.page.locator(".editor-instance .view-line", has_text=text)

    def choose(self, text, prefix=""):
        box = self.page.locator(".quick-input-widget")
        box.locator("input").fill(prefix + text)
        box.locator(".quick-input-list .monaco-list-row", has_text=text).first.click()

    def run(self, command):
        def opens_palette():
            self.page.keyboard.press("F1")
            self.page.wait_for_timeout(300)
            return self.page.locator(".quick-input-widget input").is_visible()

        # A key is lost while the window reloads, as it does when a folder is trusted.
        wait_until(opens_palette, lambda: "the command palette never opened")
        self.choose(command, prefix=">")

    def put_cursor_on(self, text):
        self.line(text).first.click(position={"x": 1, "y": 5})

    def replace_line(self, old, new):
        self.put_cursor_on(old)
        self.page.keyboard.press("Shift+End")
        self.page.keyboard.insert_text(new)

    def save(self):
        self.page.keyboard.press("Control+s")

    def hover(self, line, word):
        self.line(line).get_by_text(word).first.click()
        self.page.keyboard.press("Control+k")
        self.page.keyboard.press("Control+i")
        return self.page.locator(".monaco-resizable-hover .monaco-hover-content")

    def press_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
