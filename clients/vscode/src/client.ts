// The LSP client for one run of the server.
import {
  CloseAction,
  ErrorAction,
  type InitializeParams,
  LanguageClient,
  type Middleware,
} from "vscode-languageclient/node";
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { documentSelector } from "./documents";
import { log } from "./log";
import { serverSettings } from "./settings";

export class Client extends LanguageClient {
  constructor(server: ChildProcessWithoutNullStreams, middleware: Middleware) {
    super("warpgauge", () => Promise.resolve({ reader: server.stdout, writer: server.stdin }), {
      documentSelector,
      outputChannel: log,
      initializationOptions: serverSettings,
      // For the hover's chart beside the text, and its link to the rest. The server escapes the user's text.
      markdown: { supportHtml: true, isTrusted: { enabledCommands: ["warpgauge.describe"] } },
      middleware: {
        ...middleware,
        workspace: { configuration: (params) => params.items.map(serverSettings) },
      },
      // Server watches the process, and gives one message for all that a crash sets off.
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
      },
    });
  }

  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { warpgauge: { images: true, pages: true, compactHover: true } };
  }
}
