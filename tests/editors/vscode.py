"""Runs the packed extension in code-server, and drives it through a browser."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Playwright, expect, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from editors.machine import CHECKOUT, CLANGD, PATIENCE_S, TOOLS, wait_until

VSIX = CHECKOUT / "dist/warpgauge.vsix"
CODE_SERVER = [TOOLS / "code-server/bin/node", TOOLS / "code-server/share/code-server/out/node/entry.js"]
FIREFOX = TOOLS / "browser/bin/FirefoxApp/firefox"
QUIET_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.editor.enablePreview": False,
    "workbench.reduceMotion": "on",
    "editor.cursorBlinking": "solid",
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
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    # These only save work: fewer frames, and scripts parsed on demand and cached from their first use.
    "layout.frame_rate": 20,
    "dom.script_loader.delazification.strategy": 0,
    "dom.script_loader.bytecode_cache.strategy": -1,
}
LISTENING = re.compile(r"listening on (?P<address>http://127.0.0.1:(?P<port>\d+)/)")
# VS Code keeps its state in the browser: the layout, the recent commands, the trusted folders.
FORGET_EARLIER_VISITS = """async () => {
    localStorage.clear();
    sessionStorage.clear();
    for (const { name } of await indexedDB.databases()) {
        await new Promise((onsuccess, onerror) =>
            Object.assign(indexedDB.deleteDatabase(name), { onsuccess, onerror }));
    }
}"""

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
        firefox_user_prefs=FIREFOX_PREFERENCES,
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
def visits(**options):
    """Yields a function that opens a machine's project in VS Code. `options` are the browser window's."""
    with tempfile.TemporaryDirectory() as folder, browser_page(**options) as page:
        yield Visits(Path(folder), page).visit


class Visits:
    """They share the browser and the installed extension. Each has its own code-server and user's data."""

    def __init__(self, folder, page):
        self._folder, self._page = folder, page
        self._port = 0  # the first visit's serves the others, so that the browser's cache does

    @contextlib.contextmanager
    def visit(self, machine, *, settings=(), clangd=False, restricted=False, size=(1500, 1000)):
        user_settings = machine.folder / "user/User/settings.json"
        user_settings.parent.mkdir(parents=True, exist_ok=True)
        user_settings.write_text(json.dumps({**QUIET_SETTINGS, **dict(settings)}))
        page = self._page
        with self._code_server(machine, clangd, restricted) as address:
            page.set_viewport_size({"width": size[0], "height": size[1]})
            page.goto(f"{address}robots.txt")
            page.evaluate(FORGET_EARLIER_VISITS)
            page.goto(f"{address}?folder={machine.project}")
            try:
                yield Workbench(page)
            except Exception as error:
                page.screenshot(path=machine.folder / "failure.png")
                error.add_note(f"The screen is in {machine.folder / 'failure.png'}")
                raise
            finally:
                page.goto("about:blank")

    @contextlib.contextmanager
    def _code_server(self, machine, clangd, restricted):
        """Yields its address."""
        environment = {
            **machine.environment,
            "EXTENSIONS_GALLERY": "{}",
            "VSCODE_CLI": "1",  # keeps it from taking PATH from a login shell
            "CLANGD": str(CLANGD),
            "NODE_COMPILE_CACHE": str(self._folder / "node"),
        }
        extensions = self._folder / ("extensions-with-clangd" if clangd else "extensions")
        command = [*CODE_SERVER, "--config", machine.folder / "code-server.yaml"]
        command += ["--user-data-dir", machine.folder / "user", "--extensions-dir", extensions]
        if not extensions.exists():
            if clangd:
                add_clangd_extension(extensions)
            install = [*command, "--install-extension", VSIX]
            subprocess.run(install, env=environment, check=True, capture_output=True)
        command += ["--bind-addr", f"127.0.0.1:{self._port}", "--auth", "none"]
        command += ["--disable-telemetry", "--disable-update-check", "--disable-proxy"]
        command += [] if restricted else ["--disable-workspace-trust"]
        log = machine.folder / "code-server.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command, env=environment, stdout=output, stderr=output, start_new_session=True
            )
        try:
            listening = wait_until(lambda: LISTENING.search(log.read_text()), log.read_text)
            self._port = int(listening["port"])
            yield listening["address"]
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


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

    def open_actions(self):
        """VS Code asks once for each key press, and gets no action while the file is being analysed again."""

        def are_shown():
            self.page.keyboard.press("Control+.")
            with contextlib.suppress(PlaywrightTimeout):
                self.page.locator(".action-widget .monaco-list-row.action").first.wait_for(timeout=5000)
                return True

        wait_until(are_shown, lambda: "no code action was offered")

    def grant_trust(self):
        """VS Code draws the page of trust again as it loads, and drops a click that comes meanwhile."""
        button = self.page.get_by_role("button", name="Trust", exact=True)
        expect(button).to_be_visible()

        def is_granted():
            with contextlib.suppress(PlaywrightTimeout):
                button.click(timeout=1000)
            return self.page.get_by_text("You trust this folder").count()

        wait_until(is_granted, lambda: "the project never became trusted")
        # The button takes the focus with it as it goes, and no key reaches the window behind this page.
        self.page.get_by_role("button", name="Close Modal Editor").click()

    def press_button(self, name):
        """A message slides in, and a click is lost if its button moves between the press and the release."""
        button = self.page.get_by_role("button", name=name, exact=True)
        expect(button).to_be_visible()

        def is_answered():
            with contextlib.suppress(PlaywrightTimeout):
                button.click(timeout=5000)
                button.wait_for(state="hidden", timeout=2000)
            return not button.is_visible()

        wait_until(is_answered, lambda: f"the button {name} stayed")
