import * as vscode from "vscode";

export const log = vscode.window.createOutputChannel("warpgauge", { log: true });

/** Shows a failure with a button for each fix, given as a title and what it does. */
export function showFailure(message: string, fixes: Record<string, () => unknown> = {}): void {
  log.error(message);
  // Notifications turn [text](command:…) into a link, and a message may quote a project's files.
  const text = message.replaceAll("](", "]\u200b(");
  void vscode.window.showErrorMessage(`warpgauge: ${text}`, ...Object.keys(fixes)).then((title) => {
    if (title) fixes[title]?.();
  });
}

export const showLogButton = {
  "Show Log": () => {
    log.show();
  },
};

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
