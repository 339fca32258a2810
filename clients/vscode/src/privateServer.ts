// The copy of the server that came with the extension, in an environment of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir } from "node:fs/promises";
import * as path from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { findInProject, findOnPath } from "./locate";
import { log, messageOf, showFailure, showLogButton } from "./log";

interface PrivateStatus {
  server: string | null;
  outdated: boolean;
  gpu: boolean;
}

const INSTALL = "Install";
const INSTALL_WITH_GPU = "Install with GPU Checks";
const TRUST = "Manage Trust";

export class PrivateServer {
  constructor(private readonly context: vscode.ExtensionContext) {}

  /** The installed server, brought up to date with the extension. */
  async find(onInstall: () => void): Promise<string | undefined> {
    const status = await this.status();
    if (status.outdated) await this.install([], onInstall);
    return status.server ?? undefined;
  }

  /** Asks first. Returns whether there is a server now. */
  async offer(onInstall: () => void): Promise<boolean> {
    const { gpu, server } = await this.status();
    const buttons = gpu ? [INSTALL, INSTALL_WITH_GPU] : [INSTALL];
    let question = server
      ? "Install warpgauge's server again?"
      : "warpgauge needs its server. Install it into a private Python environment?";
    if (!vscode.workspace.isTrusted && (await findInProject())) {
      question += " Or trust this folder to use the one in its virtual environment.";
      buttons.push(TRUST);
    }
    const answer = await vscode.window.showInformationMessage(question, ...buttons);
    if (answer === TRUST) await vscode.commands.executeCommand("workbench.trust.manage");
    if (answer !== INSTALL && answer !== INSTALL_WITH_GPU) return false;
    await this.install(answer === INSTALL_WITH_GPU ? ["--gpu"] : [], onInstall);
    return (await this.status()).server !== null;
  }

  private async status(): Promise<PrivateStatus> {
    let output = "";
    await this.runScript("status", [], (line) => (output += line));
    return JSON.parse(output) as PrivateStatus;
  }

  /** Reports a failure and goes on: the server may work without the step that failed. */
  private async install(options: string[], onInstall: () => void): Promise<void> {
    onInstall();
    try {
      await vscode.window.withProgress(
        { location: vscode.ProgressLocation.Notification, title: "warpgauge" },
        (progress) =>
          this.runScript("install", options, (step) => {
            progress.report({ message: `${step}…` });
          }),
      );
    } catch (error) {
      showFailure(messageOf(error), showLogButton);
    }
  }

  private async runScript(action: string, options: string[], onLine: (line: string) => void): Promise<void> {
    const python = (await findOnPath("python3")) ?? (await findOnPath("python"));
    if (!python) throw new Error("The server needs Python 3.11 or later on PATH.");
    const folder = this.context.asAbsolutePath("out");
    const wheel = (await readdir(folder)).find((name) => name.endsWith(".whl"));
    if (!wheel) throw new Error("This build of the extension has no server in it. Build it with make vsix.");

    const home = this.context.globalStorageUri.fsPath;
    const script = path.join(folder, "private_server.py");
    const child = spawn(python, ["-I", script, action, wheel, home, ...options], { cwd: folder });
    let cause = `${python} failed`;
    createInterface(child.stdout).on("line", onLine);
    createInterface(child.stderr).on("line", (line) => {
      log.info(line);
      cause = line;
    });
    await once(child, "close");
    if (child.exitCode !== 0) throw new Error(`${cause}.`);
  }
}
