// The rows of the kernel list. A side bar is narrow and a row cannot wrap, so details go on rows below.
import * as path from "node:path";
import * as vscode from "vscode";
import type { FailedFile, Kernel } from "./protocol";

// As many characters as a row below another holds, at the side bar's usual width.
const DETAIL = /\S.{0,31}(?=\s|$)|\S{32}/gu;
const NOTE_CHARACTERS = 28; // beside an icon
const MOST_DETAILS = 4;

export class Row extends vscode.TreeItem {
  children: Row[] = [];

  constructor(label: string, place: Kernel | FailedFile, tooltip: string) {
    super(label);
    const selection = new vscode.Range(place.line, 0, place.line, 0);
    this.tooltip = tooltip;
    this.command = {
      title: "Go There",
      command: "vscode.open",
      arguments: [vscode.Uri.parse(place.uri), { selection }],
    };
  }

  withChildren(children: Row[], isOpen = true): this {
    const { Expanded, Collapsed } = vscode.TreeItemCollapsibleState;
    this.children = children;
    if (children.length) this.collapsibleState = isOpen ? Expanded : Collapsed;
    return this;
  }
}

const icon = (name: string, colour: string) => new vscode.ThemeIcon(name, new vscode.ThemeColor(colour));

function detailRows(lines: string[], place: Kernel | FailedFile, tooltip: string): Row[] {
  return lines.map((line) => Object.assign(new Row("", place, tooltip), { description: line }));
}

export function kernelRow(kernel: Kernel): Row {
  const place = `${path.basename(vscode.Uri.parse(kernel.uri).fsPath)}:${String(kernel.line + 1)}`;
  const tooltip = `${kernel.name}\n${kernel.label}\n${place}, ${kernel.arch}`;
  const row = new Row(kernel.short_name, kernel, tooltip);
  row.description = kernel.figures;
  const lines: string[] = [];
  for (const note of kernel.notes) {
    const joined = [...lines.slice(-1), note].join(" · ");
    if (joined.length <= NOTE_CHARACTERS) lines.splice(-1, 1, joined);
    else lines.push(note);
  }
  // VS Code keeps a row that it knows folded, even if that is only because it had nothing to unfold.
  row.id = JSON.stringify([kernel.uri, kernel.line, kernel.name, lines.length > 0]);
  if (kernel.figures.includes("stale")) row.iconPath = icon("history", "list.warningForeground");
  else if (kernel.spill_store_bytes) row.iconPath = icon("warning", "list.warningForeground");
  return row.withChildren(detailRows(lines, kernel, tooltip));
}

/** The status bar shows the progress too, but has no button that stops it. */
export function scanningRow(): vscode.TreeItem {
  const row = new vscode.TreeItem("Compiling… click to cancel");
  row.iconPath = new vscode.ThemeIcon("loading~spin");
  row.command = { title: "Cancel", command: "warpgauge.listOpenKernels" };
  return row;
}

/** They come first, and so are folded once there are enough to hide the kernels. */
export function failureRows(failures: FailedFile[]): Row[] {
  const rows = failures.map((file) => {
    const tooltip = `${file.name}:${String(file.line + 1)}\n${file.reason}`;
    const row = new Row(path.basename(file.name), file, tooltip);
    const folder = path.dirname(file.name);
    row.description = folder === "." ? "failed" : `failed, in ${folder}`;
    row.iconPath = icon("error", "list.errorForeground");
    const lines = [...(file.reason.match(DETAIL) ?? [])];
    if (lines.length > MOST_DETAILS) lines.splice(MOST_DETAILS, Infinity, "…");
    return row.withChildren(detailRows(lines, file, tooltip));
  });
  if (!failures[0] || failures.length <= 2) return rows;
  const group = new Row(`${String(failures.length)} files failed`, failures[0], "They have no figures");
  group.command = undefined;
  group.iconPath = icon("error", "list.errorForeground");
  return [group.withChildren(rows, false)];
}
