// Keeps a compile error from showing twice, where clangd reports one on the same line.
import * as vscode from "vscode";

type Show = (uri: vscode.Uri, diagnostics: vscode.Diagnostic[]) => void;

function withoutDoubles(uri: vscode.Uri, diagnostics: vscode.Diagnostic[]): vscode.Diagnostic[] {
  const takenLines = vscode.languages
    .getDiagnostics(uri)
    .filter((other) => other.source !== "warpgauge" && other.severity === vscode.DiagnosticSeverity.Error)
    .map((other) => other.range.start.line);
  return diagnostics.filter(({ code, range }) => {
    const name = typeof code === "object" ? code.value : code;
    return name !== "compile-error" || !takenLines.includes(range.start.line);
  });
}

export class Diagnostics {
  private readonly published = new Map<string, { all: vscode.Diagnostic[]; shown: number; show: Show }>();

  readonly publish = (uri: vscode.Uri, all: vscode.Diagnostic[], show: Show): void => {
    const kept = withoutDoubles(uri, all);
    this.published.set(uri.toString(), { all, shown: kept.length, show });
    show(uri, kept);
  };

  register(): vscode.Disposable {
    return vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) {
        const entry = this.published.get(uri.toString());
        // One that was hidden stays so: the other server may only have been quicker to see the fix.
        if (entry && withoutDoubles(uri, entry.all).length < entry.shown) {
          this.publish(uri, entry.all, entry.show);
        }
      }
    });
  }
}
