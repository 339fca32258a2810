// The list of kernels in the Explorer.
import * as vscode from "vscode";
import { LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import { failureRows, kernelRow, Row, scanningRow } from "./kernelRows";
import { messageOf } from "./log";
import { type KernelOrder, kernelOrders, type KernelScope, type Listing } from "./protocol";
import type { Server } from "./server";

const VIEW = "warpgauge.kernels";

// The list is not fetched in getChildren: VS Code waits for that call, so a long scan could not be replaced.
export class KernelView implements vscode.TreeDataProvider<vscode.TreeItem> {
  private scope: KernelScope = "open";
  private sort: KernelOrder = "registers";
  private rows: vscode.TreeItem[] = [];
  private isOutdated = true;
  private listing?: vscode.CancellationTokenSource;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<vscode.TreeItem>;

  constructor(private readonly server: Server) {
    this.view = vscode.window.createTreeView(VIEW, { treeDataProvider: this });
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      this.view,
      this.view.onDidChangeVisibility(() => void this.refresh()),
      this.server.onDidChange((status) => {
        if (!status) void vscode.commands.executeCommand("setContext", "warpgauge.needed", true);
        // The server tells of this too, but up to a second after the hints.
        if (!status || (status.idle && this.scope === "open")) this.outdate();
      }),
      this.server.onDidChangeKernels(() => {
        this.outdate();
      }),
    );
  }

  async show(scope: KernelScope): Promise<void> {
    this.setScope(scope);
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  async chooseOrder(): Promise<void> {
    const items = kernelOrders.map((label) => ({ label, description: label === this.sort ? "current" : "" }));
    const choice = await vscode.window.showQuickPick(items, { placeHolder: "Sort kernels by" });
    this.sort = choice?.label ?? this.sort;
    this.outdate();
  }

  getChildren(parent?: vscode.TreeItem): vscode.TreeItem[] {
    if (parent) return parent instanceof Row ? parent.children : [];
    return this.rows;
  }

  getTreeItem(row: vscode.TreeItem): vscode.TreeItem {
    return row;
  }

  private setScope(scope: KernelScope): void {
    if (scope !== this.scope) {
      this.listing?.cancel();
      this.setRows(scope === "workspace" ? [scanningRow()] : []);
    }
    this.scope = scope;
    void vscode.commands.executeCommand("setContext", "warpgauge.listsWorkspace", scope === "workspace");
    this.outdate();
  }

  private setRows(rows: vscode.TreeItem[], message?: string): void {
    this.rows = rows;
    this.view.message = message;
    this.changed.fire();
  }

  private outdate(): void {
    this.isOutdated = true;
    void this.refresh();
  }

  /** One listing at a time: what changes meanwhile is fetched after it. */
  private async refresh(): Promise<void> {
    if (this.listing || !this.isOutdated || !this.view.visible) return;
    const { token } = (this.listing = new vscode.CancellationTokenSource());
    const { scope, sort } = this;
    this.isOutdated = false;
    this.view.description = `${scope === "open" ? "open files" : "workspace"}, by ${sort}`;
    if (this.view.message && scope === "workspace") this.setRows([scanningRow()]);
    try {
      const answer = await this.server.execute<Listing>("warpgauge.watchKernels", { scope, sort }, token);
      const rows = [...failureRows(answer.failures), ...answer.kernels.map(kernelRow)];
      if (!token.isCancellationRequested) this.setRows(rows, rows.length ? undefined : "No kernels to show.");
    } catch (error) {
      const isCancelled = error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled;
      if (!isCancelled) this.setRows([], messageOf(error));
      // The user has stopped the scan, and the next change must not start it again.
      else if (!token.isCancellationRequested) this.setScope("open");
    }
    this.listing = undefined;
    await this.refresh();
  }
}
