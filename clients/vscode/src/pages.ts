// Shows the server's pages as read-only documents beside the source.
import * as vscode from "vscode";
import type { Page } from "./protocol";

const SCHEME = "warpgauge";
const ASSEMBLY = ["sass", "ptx"];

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
    const language = ASSEMBLY.includes(page.language) ? "warpgauge-asm" : "warpgauge-page";
    await vscode.languages.setTextDocumentLanguage(document, language);
    const lastPage = vscode.window.visibleTextEditors.find((editor) => editor.document.uri.scheme === SCHEME);
    const viewColumn = lastPage?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.window.showTextDocument(document, { viewColumn, preserveFocus: true });
  }
}
