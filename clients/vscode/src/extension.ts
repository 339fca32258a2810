import * as vscode from "vscode";
import { registerCommands, runServerCommand } from "./commands";
import { Diagnostics } from "./diagnostics";
import { needsServer } from "./documents";
import { KernelView } from "./kernelView";
import { log } from "./log";
import { Pages } from "./pages";
import { PrivateServer } from "./privateServer";
import { Server } from "./server";
import { createStatusItem } from "./statusItem";
import { WebPage } from "./webPage";

let stopServer: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const pages = new Pages(new WebPage(context.extensionUri));
  const diagnostics = new Diagnostics();
  const server: Server = new Server(new PrivateServer(context), {
    handleDiagnostics: diagnostics.publish,
    executeCommand: (command, args) => runServerCommand(server, pages, command, args[0]),
  });
  stopServer = () => server.stop();
  const kernels = new KernelView(server);

  const startIfNeeded = (document: vscode.TextDocument) => {
    if (server.phase === "unneeded" && needsServer(document)) void server.restart();
  };
  const findServerAgain = () => {
    if (server.phase !== "unneeded") void server.restart();
  };

  context.subscriptions.push(
    log,
    pages.register(server),
    diagnostics.register(),
    kernels.register(),
    createStatusItem(server),
    ...registerCommands(server, pages, kernels),
    vscode.workspace.onDidOpenTextDocument(startIfNeeded),
    vscode.workspace.onDidSaveTextDocument(startIfNeeded),
    vscode.workspace.onDidGrantWorkspaceTrust(findServerAgain),
    vscode.workspace.onDidChangeConfiguration((event) => {
      const changed = (key: string) => event.affectsConfiguration(key);
      if (changed("warpgauge.server") || changed("warpgauge.trusted")) findServerAgain();
      else if (changed("warpgauge")) void server.sendSettings();
    }),
  );
  vscode.workspace.textDocuments.forEach(startIfNeeded);
}

export function deactivate(): Promise<void> | undefined {
  return stopServer?.();
}
