// The list of kernels in the Explorer.
import * as path from "node:path";
import * as vscode from "vscode";
import { messageOf } from "./log";
import { type Kernel, type KernelOrder, kernelOrders, type KernelScope } from "./protocol";
import type { Server } from "./server";

const VIEW = "warpgauge.kernels";

export class KernelView implements vscode.TreeDataProvider<Kernel> {
  private scope: KernelScope = "open";
  private sort: KernelOrder = "registers";
  private listing?: vscode.CancellationTokenSource;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Kernel>;

  constructor(private readonly server: Server) {
    this.view = vscode.window.createTreeView(VIEW, { treeDataProvider: this });
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      this.view,
      this.server.onDidChange((status) => {
        if (!status) void vscode.commands.executeCommand("setContext", "warpgauge.needed", true);
        // A whole workspace is too much to list again after each pause in typing.
        const isTyping = vscode.window.activeTextEditor?.document.isDirty;
        if (!status || (status.idle && !(isTyping && this.scope === "workspace"))) this.changed.fire();
      }),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (this.scope === "open" && this.server.statusOf(document)) this.changed.fire();
      }),
    );
  }

  async show(scope: KernelScope): Promise<void> {
    this.scope = scope;
    this.changed.fire();
    await vscode.commands.executeCommand("setContext", "warpgauge.listsWorkspace", scope === "workspace");
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  async chooseOrder(): Promise<void> {
    const items = kernelOrders.map((label) => ({ label, description: label === this.sort ? "current" : "" }));
    const choice = await vscode.window.showQuickPick(items, { placeHolder: "Sort kernels by" });
    this.sort = choice?.label ?? this.sort;
    this.changed.fire();
  }

  async getChildren(): Promise<Kernel[]> {
    this.listing?.cancel();
    const listing = (this.listing = new vscode.CancellationTokenSource());
    const { scope, sort } = this;
    this.view.description = `${scope === "open" ? "open files" : "workspace"}, by ${sort}`;
    try {
      const kernels = await this.server.execute<Kernel[]>(
        "warpgauge.listKernels",
        { scope, sort },
        listing.token,
      );
      this.view.message = kernels.length ? undefined : "No kernels to show.";
      return kernels;
    } catch (error) {
      if (!listing.token.isCancellationRequested) this.view.message = messageOf(error);
      return [];
    }
  }

  getTreeItem(kernel: Kernel): vscode.TreeItem {
    const uri = vscode.Uri.parse(kernel.uri);
    const selection = new vscode.Range(kernel.line, 0, kernel.line, 0);
    const place = `${path.basename(uri.fsPath)}:${String(kernel.line + 1)}`;
    const item = new vscode.TreeItem(kernel.name);
    item.description = kernel.label;
    item.tooltip = `${kernel.name}\n${kernel.label}\n${place}, ${kernel.arch}`;
    item.iconPath = kernel.spill_store_bytes
      ? new vscode.ThemeIcon("warning", new vscode.ThemeColor("list.warningForeground"))
      : new vscode.ThemeIcon("symbol-function");
    item.command = { title: "Go to Kernel", command: "vscode.open", arguments: [uri, { selection }] };
    return item;
  }
}
