// Shows the server's pages as read-only documents beside the source.
import * as vscode from "vscode";
import type { Page } from "./protocol";

const SCHEME = "warpgauge";
const LANGUAGES: Record<string, string> = {
  shell: "shellscript",
  sass: "warpgauge-asm",
  ptx: "warpgauge-asm",
};

export class Pages implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  register(): vscode.Disposable {
    return vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.path) ?? "Run the command again to see this page.";
  }

  async show(page: Page): Promise<void> {
    // A tab shows only what follows the last slash.
    const uri = vscode.Uri.from({ scheme: SCHEME, path: page.title.replaceAll("/", "∕") });
    this.texts.set(uri.path, page.text);
    this.changed.fire(uri);
    const document = await vscode.workspace.openTextDocument(uri);
    await vscode.languages.setTextDocumentLanguage(document, LANGUAGES[page.language] ?? "warpgauge-page");
    await vscode.window.showTextDocument(document, {
      viewColumn: vscode.ViewColumn.Beside,
      preserveFocus: true,
    });
  }
}
