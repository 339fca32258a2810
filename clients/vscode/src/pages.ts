// Shows the server's pages as read-only documents beside the source, and keeps them in step with it.
import * as vscode from "vscode";
import { followLinks, type LinkedPage } from "./links";
import { messageOf } from "./log";
import { openBesideSource, SCHEME } from "./placement";
import type { Link, Page, Status } from "./protocol";
import type { Server } from "./server";
import type { WebPage } from "./webPage";

const WEB_PAGE = "\0"; // no title, as there is only one
const LANGUAGES: Partial<Record<string, string>> = {
  sass: "warpgauge-asm",
  ptx: "warpgauge-asm",
  diff: "diff",
};

interface Shown extends LinkedPage {
  isOutdated?: boolean;
  isSourceCompiling?: boolean;
  request?: vscode.CancellationTokenSource;
}

const staleNotice = (reason?: string) => (reason ? `Stale: ${reason}\n\n` : "");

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
      this.webPage.onDidChangeVisibility(refreshAll),
      followLinks(() => [...this.shown.values()]),
      vscode.workspace.onDidCloseTextDocument((document) => {
        this.leaveBehind(document.uri);
      }),
      server.onDidSendPage((page) => void this.show(page)),
      server.onDidChange((status) => {
        if (status) this.note(server, status);
        refreshAll();
      }),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    const shown = this.shown.get(uri.path);
    return shown ? shown.notice + shown.page.text : "Run the command again to see this page.";
  }

  async show(page: Page): Promise<void> {
    // A tab shows only what follows the last slash.
    const path = page.html === undefined ? page.title.replaceAll("/", "∕") : WEB_PAGE;
    const uri = vscode.Uri.from({ scheme: SCHEME, path });
    const earlier = this.shown.get(uri.path);
    earlier?.request?.cancel();
    const shown = { uri, page, notice: staleNotice(page.stale) };
    this.shown.set(uri.path, shown);
    this.draw(shown);
    if (page.html !== undefined) {
      if (page.id !== earlier?.page.id) await this.webPage.show(page);
      return;
    }
    const document = await vscode.workspace.openTextDocument(uri);
    const language = LANGUAGES[page.language] ?? "warpgauge-page";
    await vscode.languages.setTextDocumentLanguage(document, language);
    await openBesideSource(page, (viewColumn) =>
      vscode.window.showTextDocument(document, { viewColumn, preserveFocus: true }),
    );
  }

  private draw({ uri, page, notice }: Shown): void {
    if (page.html === undefined) this.changed.fire(uri);
    else this.webPage.update(page, notice);
  }

  private isVisible({ uri, page }: Shown): boolean {
    if (page.html !== undefined) return this.webPage.isVisible;
    return vscode.window.visibleTextEditors.some(
      ({ document }) => document.uri.toString() === uri.toString(),
    );
  }

  private note(server: Server, status: Status): void {
    for (const shown of this.shown.values()) {
      if (shown.page.refresh?.argument.uri !== status.uri) continue;
      shown.isSourceCompiling = status.state === "compiling";
      if (shown.isSourceCompiling) {
        shown.request?.cancel();
        shown.isOutdated = true;
        shown.notice = "(updating…) ";
        this.draw(shown);
        if (this.isVisible(shown)) void this.relink(server, shown.page);
      }
    }
  }

  /** Until the page is made anew, its links follow their lines through the edits. */
  private async relink(server: Server, page: Page): Promise<void> {
    if (!page.relink) return;
    page.links = await server.execute<Link[]>(page.relink.command, page.relink.argument).catch(() => []);
  }

  /** Under another name the file is a new document, whose edits its old pages do not hear of. */
  private leaveBehind(source: vscode.Uri): void {
    for (const shown of this.shown.values()) {
      if (shown.page.refresh?.argument.uri !== source.toString()) continue;
      shown.request?.cancel();
      shown.isOutdated = false;
      shown.notice = staleNotice("the file was closed or renamed.");
      this.draw(shown);
    }
  }

  /** A page that is hidden or closed costs no compile until it shows again. */
  private async refresh(server: Server, shown: Shown): Promise<void> {
    const { refresh } = shown.page;
    if (!refresh || !shown.isOutdated || shown.isSourceCompiling || !this.isVisible(shown)) return;
    shown.isOutdated = false;
    const { token } = (shown.request = new vscode.CancellationTokenSource());
    void this.relink(server, shown.page);
    const outcome = await server.execute<Page>(refresh.command, refresh.argument, token).then(
      (page) => ({ page, notice: staleNotice(page.stale) }),
      (error: unknown) => ({ notice: staleNotice(messageOf(error)) }),
    );
    if (token.isCancellationRequested) return;
    Object.assign(shown, outcome);
    this.draw(shown);
  }
}
