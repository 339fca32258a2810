// Shows a page that has pictures and actions, such as a sweep, and redraws it as results come.
import * as vscode from "vscode";
import { openBesideSource } from "./placement";
import type { Page } from "./protocol";

export class WebPage {
  private panel?: vscode.WebviewPanel;
  private page?: Page;
  private notice = "";
  private readonly revealed = new vscode.EventEmitter<void>();
  readonly onDidChangeVisibility = this.revealed.event;

  constructor(private readonly extension: vscode.Uri) {}

  get isVisible(): boolean {
    return this.panel?.visible ?? false;
  }

  async show(page: Page): Promise<void> {
    this.update(page, "");
    if (this.panel) this.panel.reveal(undefined, true);
    else await openBesideSource(page, (viewColumn) => (this.panel ??= this.open(viewColumn)));
    this.draw(true);
  }

  /** A page that was closed stays closed. */
  update(page: Page, notice: string): void {
    this.page = page;
    this.notice = notice;
    this.draw(false);
  }

  private draw(isNew: boolean): void {
    if (!this.panel || !this.page) return;
    this.panel.title = this.page.title;
    void this.panel.webview.postMessage({ html: this.page.html, notice: this.notice.trim(), isNew });
  }

  private open(viewColumn: vscode.ViewColumn): vscode.WebviewPanel {
    const media = vscode.Uri.joinPath(this.extension, "media");
    const panel = vscode.window.createWebviewPanel(
      "warpgauge.page",
      "",
      { viewColumn, preserveFocus: true },
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [media] },
    );
    const { webview } = panel;
    const file = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(media, name)).toString();
    const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
    webview.html = `<!DOCTYPE html><html><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${file("page.css")}"></head>
      <body><header role="status"></header><main></main><script src="${file("page.js")}"></script></body></html>`;
    webview.onDidReceiveMessage(({ line }: { line?: number }) => {
      const action = this.page?.actions?.find((each) => each.line === line);
      // A page asks for its content each time that it comes into view.
      if (line === undefined) this.draw(true);
      else if (action) void vscode.commands.executeCommand(action.command, action.argument);
    });
    panel.onDidChangeViewState(() => {
      this.revealed.fire();
    });
    panel.onDidDispose(() => {
      this.panel = undefined;
      const stop = this.page?.stop;
      if (stop) void vscode.commands.executeCommand(stop.command, stop.argument);
    });
    return panel;
  }
}
