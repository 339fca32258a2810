// The list of kernels in the Explorer.
import * as vscode from "vscode";
import { failureRows, kernelRow, type Row } from "./kernelRows";
import { messageOf } from "./log";
import { type KernelOrder, kernelOrders, type KernelScope, type Listing } from "./protocol";
import type { Server } from "./server";

const VIEW = "warpgauge.kernels";

export class KernelView implements vscode.TreeDataProvider<Row> {
  private scope: KernelScope = "open";
  private sort: KernelOrder = "registers";
  private rows: Row[] = [];
  private listing?: vscode.CancellationTokenSource;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Row>;

  constructor(private readonly server: Server) {
    this.view = vscode.window.createTreeView(VIEW, { treeDataProvider: this });
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      this.view,
      this.server.onDidChange((status) => {
        if (!status) void vscode.commands.executeCommand("setContext", "warpgauge.needed", true);
        // The server tells of this too, but up to a second after the hints.
        if (!status || (status.idle && this.scope === "open")) this.changed.fire();
      }),
      this.server.onDidChangeKernels(() => {
        this.changed.fire();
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

  async getChildren(parent?: Row): Promise<Row[]> {
    if (parent) return parent.children;
    this.listing?.cancel();
    const listing = (this.listing = new vscode.CancellationTokenSource());
    const { scope, sort } = this;
    this.view.description = `${scope === "open" ? "open files" : "workspace"}, by ${sort}`;
    try {
      const answer = await this.server.execute<Listing>(
        "warpgauge.watchKernels",
        { scope, sort },
        listing.token,
      );
      this.rows = [...failureRows(answer.failures), ...answer.kernels.map(kernelRow)];
      this.view.message = this.rows.length ? undefined : "No kernels to show.";
    } catch (error) {
      // A newer listing is on its way, and the list should not blink until then.
      if (listing.token.isCancellationRequested) return this.rows;
      this.view.message = messageOf(error);
      this.rows = [];
    }
    return this.rows;
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return row;
  }
}
