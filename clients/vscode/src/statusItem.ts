// The architecture and state of the active file, in the status bar.
import * as vscode from "vscode";
import { needsServer } from "./documents";
import type { Status } from "./protocol";
import type { Phase, Server } from "./server";

interface Look {
  text: string;
  tooltip: string;
  command: string;
  alarm?: "warning" | "error";
}

const STARTING: Look = { text: "$(loading~spin) warpgauge", tooltip: "Starting", command: "showLog" };

function lookOf(phase: Phase, status: Status | undefined): Look {
  if (phase === "installing") {
    return { text: "$(loading~spin) warpgauge: installing", tooltip: "Show the log", command: "showLog" };
  }
  if (phase === "missing") {
    return {
      text: "$(warning) warpgauge: no server",
      tooltip: "Look again",
      command: "restart",
      alarm: "warning",
    };
  }
  if (phase === "crashed") {
    return {
      text: "$(error) warpgauge: stopped",
      tooltip: "Restart the server",
      command: "restart",
      alarm: "error",
    };
  }
  if (!status) return STARTING;
  const arch = status.arch ?? "warpgauge";
  const common = { tooltip: status.message ?? "warpgauge: choose the architecture", command: "chooseArch" };
  switch (status.state) {
    case "compiling":
      return { ...common, text: `$(loading~spin) ${arch} compiling` };
    case "stale":
      // No colour: half-typed code is stale all the time.
      return { ...common, text: `$(history) ${arch} stale` };
    case "failed":
      return { ...common, text: `$(error) ${arch} failed`, alarm: "warning" };
    default:
      return { ...common, text: `$(dashboard) ${arch}` };
  }
}

export function createStatusItem(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 101);
  item.name = "warpgauge";

  const update = () => {
    const document = vscode.window.activeTextEditor?.document;
    const status = document && server.statusOf(document);
    // Each edit of a file without kernels is "compiling" for a moment.
    const isKnown = status && (status.arch !== null || status.state !== "compiling");
    if (!document || (isKnown ? status.state === "ignored" : !needsServer(document))) {
      item.hide();
      return;
    }
    const look = lookOf(server.phase, status);
    item.text = look.text;
    item.tooltip = look.tooltip;
    item.command = `warpgauge.${look.command}`;
    item.backgroundColor = look.alarm && new vscode.ThemeColor(`statusBarItem.${look.alarm}Background`);
    item.show();
  };
  return vscode.Disposable.from(
    item,
    server.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    // A change of language opens the document anew.
    vscode.workspace.onDidOpenTextDocument(update),
  );
}
