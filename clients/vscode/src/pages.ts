// Shows the server's pages as read-only documents beside the source, and keeps them in step with it.
import * as vscode from "vscode";
import { messageOf } from "./log";
import type { Page, Status } from "./protocol";
import type { Server } from "./server";
import type { WebPage } from "./webPage";

const SCHEME = "warpgauge";
const LANGUAGES: Partial<Record<string, string>> = {
  sass: "warpgauge-asm",
  ptx: "warpgauge-asm",
  diff: "diff",
};

interface Shown {
  uri: vscode.Uri;
  page: Page;
  /** Stands before the text while that is not about the present code. */
  notice: string;
  isOutdated?: boolean;
  isSourceCompiling?: boolean;
  request?: vscode.CancellationTokenSource;
}

function isVisible(uri: vscode.Uri): boolean {
  return vscode.window.visibleTextEditors.some(({ document }) => document.uri.toString() === uri.toString());
}

export class Pages implements vscode.TextDocumentContentProvider {
  private readonly shown = new Map<string, Shown>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly webPage: WebPage) {}

  register(server: Server): vscode.Disposable {
    const refreshAll = () => {
      for (const shown of this.shown.values()) void this.refresh(server, shown);
    };
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.window.onDidChangeVisibleTextEditors(refreshAll),
      vscode.workspace.onDidCloseTextDocument((document) => {
        this.leaveBehind(document.uri);
      }),
      server.onDidSendPage((page) => void this.show(page)),
      server.onDidChange((status) => {
        if (status) this.note(status);
        refreshAll();
      }),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    const shown = this.shown.get(uri.path);
    return shown ? shown.notice + shown.page.text : "Run the command again to see this page.";
  }

  async show(page: Page): Promise<void> {
    if (page.html !== undefined) {
      this.webPage.show(page);
      return;
    }
    // A tab shows only what follows the last slash.
    const uri = vscode.Uri.from({ scheme: SCHEME, path: page.title.replaceAll("/", "∕") });
    this.shown.get(uri.path)?.request?.cancel();
    this.shown.set(uri.path, { uri, page, notice: "" });
    this.changed.fire(uri);
    const document = await vscode.workspace.openTextDocument(uri);
    const language = LANGUAGES[page.language] ?? "warpgauge-page";
    await vscode.languages.setTextDocumentLanguage(document, language);
    const lastPage = vscode.window.visibleTextEditors.find((editor) => editor.document.uri.scheme === SCHEME);
    const viewColumn = lastPage?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.window.showTextDocument(document, { viewColumn, preserveFocus: true });
  }

  private note(status: Status): void {
    for (const shown of this.shown.values()) {
      if (shown.page.refresh?.argument.uri !== status.uri) continue;
      shown.isSourceCompiling = status.state === "compiling";
      if (shown.isSourceCompiling) {
        shown.request?.cancel();
        shown.isOutdated = true;
        shown.notice = "(updating…) ";
        this.changed.fire(shown.uri);
      }
    }
  }

  /** Under another name the file is a new document, whose edits its old pages do not hear of. */
  private leaveBehind(source: vscode.Uri): void {
    for (const shown of this.shown.values()) {
      if (shown.page.refresh?.argument.uri !== source.toString()) continue;
      shown.request?.cancel();
      shown.isOutdated = false;
      shown.notice = "Stale: the file was closed or renamed.\n\n";
      this.changed.fire(shown.uri);
    }
  }

  /** A page that is hidden or closed costs no compile until it shows again. */
  private async refresh(server: Server, shown: Shown): Promise<void> {
    const { refresh } = shown.page;
    if (!refresh || !shown.isOutdated || shown.isSourceCompiling || !isVisible(shown.uri)) return;
    shown.isOutdated = false;
    const { token } = (shown.request = new vscode.CancellationTokenSource());
    const outcome = await server.execute<Page>(refresh.command, refresh.argument, token).then(
      (page) => ({ page, notice: "" }),
      (error: unknown) => ({ notice: `Stale: ${messageOf(error)}\n\n` }),
    );
    if (token.isCancellationRequested) return;
    Object.assign(shown, outcome);
    this.changed.fire(shown.uri);
  }
}
