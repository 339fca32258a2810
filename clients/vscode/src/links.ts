// Leads from a page's line to its source line, and from the source's cursor to the page's lines.
import * as vscode from "vscode";
import { editorOf, shows } from "./placement";
import type { Link, Page } from "./protocol";

export interface LinkedPage {
  uri: vscode.Uri;
  page: Page;
  /** Stands before the text while that is not about the present code. */
  notice: string;
}

const linesBefore = ({ notice }: LinkedPage) => notice.split("\n").length - 1;
const uriOf = (link: Link) => vscode.Uri.parse(link.uri).toString();

export function followLinks(pages: () => LinkedPage[]): vscode.Disposable {
  const marked = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.wordHighlightBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.wordHighlightForeground"),
  });

  function markPages(uri: string, line: number, scrolls: boolean): void {
    for (const shown of pages()) {
      const editor = editorOf(shown.uri.toString());
      if (!editor || !shown.page.links) continue;
      const links = shown.page.links.filter((link) => link.line === line && uriOf(link) === uri);
      const shift = linesBefore(shown);
      const ranges = links
        .flatMap(({ own, related }) => [...own, ...related])
        .map(([first, last]) => new vscode.Range(first + shift, 0, last + shift, 0));
      editor.setDecorations(marked, ranges);
      if (scrolls && ranges[0] && !ranges.some(({ start }) => shows(editor, start.line)))
        editor.revealRange(ranges[0].with({ end: ranges[0].start }), vscode.TextEditorRevealType.InCenter);
    }
  }

  /** Only a click opens a file, so that the arrow keys do not flip through headers. */
  async function showSource(shown: LinkedPage, pageLine: number, isClick: boolean): Promise<void> {
    const line = pageLine - linesBefore(shown);
    const links = shown.page.links ?? [];
    const link = links.find(({ own }) => own.some(([first, last]) => first <= line && line <= last));
    if (!link) return;
    markPages(uriOf(link), link.line, false);
    let editor = editorOf(uriOf(link));
    if (!editor && isClick) {
      const beside = links.map((each) => editorOf(uriOf(each))).find(Boolean);
      const options = { viewColumn: beside?.viewColumn ?? vscode.ViewColumn.One, preserveFocus: true };
      editor = await vscode.window.showTextDocument(vscode.Uri.parse(link.uri), options);
    }
    if (!editor) return;
    const target = editor.document.lineAt(Math.min(link.line, editor.document.lineCount - 1));
    const start = target.range.start.translate(0, target.firstNonWhitespaceCharacterIndex);
    editor.selection = new vscode.Selection(start, start);
    editor.setDecorations(marked, [target.range]);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  function follow(editor: vscode.TextEditor, kind?: vscode.TextEditorSelectionChangeKind): void {
    const uri = editor.document.uri.toString();
    const shown = pages().find((each) => each.uri.toString() === uri);
    // A page's cursor also moves, without a kind, when its text is replaced.
    if (shown && (!kind || !editor.selection.isEmpty)) return;
    for (const each of vscode.window.visibleTextEditors) each.setDecorations(marked, []);
    const { line } = editor.selection.active;
    if (shown) void showSource(shown, line, kind === vscode.TextEditorSelectionChangeKind.Mouse);
    else markPages(uri, line, true);
  }

  return vscode.Disposable.from(
    marked,
    vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
      const isByUser = kind === vscode.TextEditorSelectionChangeKind.Mouse;
      if (isByUser || textEditor === vscode.window.activeTextEditor) follow(textEditor, kind);
    }),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      const source = vscode.window.activeTextEditor;
      if (!source || !pages().some(({ uri }) => uri.toString() === document.uri.toString())) return;
      markPages(source.document.uri.toString(), source.selection.active.line, false);
    }),
  );
}
