// Asks `warpgauge doctor` what is missing, and runs its commands when the user agrees.
import { execFile } from "node:child_process";
import * as path from "node:path";
import * as vscode from "vscode";
import { log, messageOf, showFailure, showLogButton } from "./log";
import { serverSettings } from "./settings";

interface Part {
  name: string;
  status: "ok" | "missing" | "broken";
  detail: string;
  fix?: string | null;
}

const RUN = "Run in Terminal";
// A terminal lets sudo ask for a password. After a failure it stays, so that the cause can be read.
const SCRIPT = `printf '$ %s\\n' "$1"; sh -c "$1" || { echo 'That failed. Enter closes this.'; read -r _; exit 1; }`;

function examine(program: string): Promise<Part[]> {
  const { nvcc } = serverSettings();
  const words = ["doctor", "--format=json", ...(typeof nvcc === "string" && nvcc ? [`--nvcc=${nvcc}`] : [])];
  return new Promise((resolve, reject) => {
    // It exits with 1 when a part is broken, so only its output tells whether it ran.
    execFile(program, words, { cwd: path.dirname(program) }, (error, stdout, stderr) => {
      try {
        resolve((JSON.parse(stdout) as { parts: Part[] }).parts);
      } catch {
        reject(new Error(`The doctor did not run: ${stderr.trim() || messageOf(error)}`));
      }
    });
  });
}

/** Returns whether the command ran to its end and succeeded. */
async function runWithConsent({ name, detail, fix }: Part, program: string): Promise<boolean> {
  if (!fix) {
    showFailure(`${name}: ${detail}`);
    return false;
  }
  const question = { modal: true, detail: `${name}: ${detail}\n\n${fix}` };
  if ((await vscode.window.showWarningMessage("Run this command?", question, RUN)) !== RUN) return false;
  const terminal = vscode.window.createTerminal({
    name: "warpgauge doctor",
    shellPath: "/bin/sh",
    shellArgs: ["-c", SCRIPT, "sh", fix],
    // Not the project, whose files Python would import.
    cwd: path.dirname(program),
    isTransient: true,
  });
  terminal.show();
  return new Promise((resolve) => {
    const listener = vscode.window.onDidCloseTerminal((closed) => {
      if (closed !== terminal) return;
      listener.dispose();
      resolve(closed.exitStatus?.code === 0);
    });
  });
}

export class Doctor {
  private hasLooked = false;

  constructor(
    private readonly program: string,
    private readonly onInstalled: () => unknown,
  ) {}

  /** For the first file that fails: speaks only if the machine is the cause, and a command would help. */
  async lookOnce(): Promise<void> {
    if (this.hasLooked) return;
    this.hasLooked = true;
    const parts = await examine(this.program).catch(() => []);
    const part = parts.find(({ status, fix }) => status === "broken" && fix);
    if (part) showFailure(`This machine has no ${part.name}.`, { "Install…": () => this.install(part) });
  }

  async show(): Promise<void> {
    try {
      const parts = await vscode.window.withProgress(
        { location: vscode.ProgressLocation.Notification, title: "warpgauge: examining this machine" },
        () => examine(this.program),
      );
      for (const { name, status, detail } of parts) log.info(`${name}: ${status}, ${detail}`);
      const icons = { ok: "check", missing: "dash", broken: "error" };
      const items = parts.map((part) => ({
        part,
        label: part.name,
        description: part.detail,
        detail: part.fix ?? undefined,
        iconPath: new vscode.ThemeIcon(icons[part.status]),
      }));
      const placeHolder = parts.some(({ fix }) => fix)
        ? "Choose what to install"
        : "There is nothing to install";
      const choice = await vscode.window.showQuickPick(items, { placeHolder });
      if (choice && choice.part.status !== "ok") await this.install(choice.part);
    } catch (error) {
      showFailure(messageOf(error), showLogButton);
    }
  }

  private async install(part: Part): Promise<void> {
    if (await runWithConsent(part, this.program)) await this.onInstalled();
  }
}
