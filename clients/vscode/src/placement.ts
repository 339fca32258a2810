// Where a page opens: beside the source, or below it where the kernel's hint would be cut off.
import * as vscode from "vscode";
import type { Page } from "./protocol";

export const SCHEME = "warpgauge";
const LETTER_WIDTH = 0.61; // of the font's size, in the usual fixed-width fonts
const MARGINS_PX = 85; // line numbers, folding marks and the scroll bar
const MINIMAP_PX = 90;
const SIDE_BY_SIDE = { orientation: 0, groups: [{}, {}] };
const STACKED = { orientation: 1, groups: [{}, {}] };

export function editorOf(uri: string | undefined): vscode.TextEditor | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  return editors.find((editor) => editor?.document.uri.toString() === uri);
}

export function shows(editor: vscode.TextEditor, line: number): boolean {
  return editor.visibleRanges.some(({ start, end }) => start.line <= line && line <= end.line);
}

function showsPage({ activeTab }: vscode.TabGroup): boolean {
  const input = activeTab?.input;
  if (input instanceof vscode.TabInputWebview) return input.viewType.endsWith("warpgauge.page");
  return input instanceof vscode.TabInputText && input.uri.scheme === SCHEME;
}

/** VS Code tells the width of a group only once it has a neighbour at its side. */
async function split(source: vscode.TextEditor | undefined, columns: number): Promise<void> {
  const { executeCommand } = vscode.commands;
  await executeCommand("vscode.setEditorLayout", SIDE_BY_SIDE);
  const { groups } = await executeCommand<{ groups: { size: number }[] }>("vscode.getEditorLayout");
  const settings = vscode.workspace.getConfiguration("editor", source?.document);
  const margins = MARGINS_PX + (settings.get("minimap.enabled") ? MINIMAP_PX : 0);
  const needed = margins + columns * LETTER_WIDTH * settings.get("fontSize", 14);
  if (needed > (groups[0]?.size ?? 0)) await executeCommand("vscode.setEditorLayout", STACKED);
}

/** A window that is already split keeps its layout. */
export async function openBesideSource(
  { hint }: Page,
  open: (column: vscode.ViewColumn) => unknown,
): Promise<void> {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  const source = editorOf(hint?.uri);
  if (all.length > 1) {
    const others = all.filter(({ viewColumn }) => viewColumn !== (source ?? activeTabGroup).viewColumn);
    await open((all.find(showsPage) ?? others[0] ?? activeTabGroup).viewColumn);
    return;
  }
  const showedHint = source && hint && shows(source, hint.line);
  await split(source, hint?.columns ?? 0);
  await open(vscode.ViewColumn.Two);
  if (showedHint) source.revealRange(new vscode.Range(hint.line, 0, hint.line, 0));
}
