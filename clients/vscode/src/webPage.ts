// Shows a page that has pictures and actions, such as a sweep, and redraws it as results come.
import * as vscode from "vscode";
import type { Page } from "./protocol";

export class WebPage {
  private panel?: vscode.WebviewPanel;
  private page?: Page;

  constructor(private readonly extension: vscode.Uri) {}

  show(page: Page): void {
    const isSame = page.id === this.page?.id;
    if (isSame && !this.panel) return; // it was closed
    this.page = page;
    this.panel ??= this.open();
    this.panel.title = page.title;
    if (!isSame) this.panel.reveal(undefined, true);
    this.draw(!isSame);
  }

  private draw(isNew: boolean): void {
    void this.panel?.webview.postMessage({ html: this.page?.html, isNew });
  }

  private open(): vscode.WebviewPanel {
    const media = vscode.Uri.joinPath(this.extension, "media");
    const panel = vscode.window.createWebviewPanel(
      "warpgauge.page",
      "",
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [media] },
    );
    const { webview } = panel;
    const file = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(media, name)).toString();
    const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
    webview.html = `<!DOCTYPE html><html><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${file("page.css")}"></head>
      <body><main></main><script src="${file("page.js")}"></script></body></html>`;
    webview.onDidReceiveMessage(({ line }: { line?: number }) => {
      const action = this.page?.actions?.find((each) => each.line === line);
      // A page asks for its content each time that it comes into view.
      if (line === undefined) this.draw(true);
      else if (action) void vscode.commands.executeCommand(action.command, action.argument);
    });
    panel.onDidDispose(() => {
      this.panel = undefined;
      const stop = this.page?.stop;
      if (stop) void vscode.commands.executeCommand(stop.command, stop.argument);
    });
    return panel;
  }
}
