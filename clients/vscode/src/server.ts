// Finds the server, runs it, and restarts it after a crash.
import { type ChildProcess, spawn } from "node:child_process";
import * as path from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  type Middleware,
} from "vscode-languageclient/node";
import { Client } from "./client";
import { Doctor } from "./doctor";
import { findServer } from "./locate";
import { log, messageOf, showFailure, showLogButton } from "./log";
import type { PrivateServer } from "./privateServer";
import {
  kernelsChangedNotification,
  type Page,
  pageNotification,
  type Status,
  statusNotification,
} from "./protocol";
import { serverSettings } from "./settings";

const MAX_CRASHES = 3;
const CRASH_MEMORY_MS = 180_000;

export type Phase = "unneeded" | "installing" | "starting" | "running" | "missing" | "crashed";

export class Server {
  phase: Phase = "unneeded";
  private readonly statuses = new Map<string, Status>();
  private readonly changed = new vscode.EventEmitter<Status | undefined>();
  /** Fires with a document's new status, or without one when the phase changes. */
  readonly onDidChange = this.changed.event;
  private readonly kernelsChanged = new vscode.EventEmitter<void>();
  readonly onDidChangeKernels = this.kernelsChanged.event;
  private readonly pageSent = new vscode.EventEmitter<Page>();
  readonly onDidSendPage = this.pageSent.event;

  private current?: { client: Client; process: ChildProcess };
  private doctor?: Doctor;
  private crashTimes: number[] = [];
  private isInstalling = false;
  private lastStart = Promise.resolve();

  constructor(
    private readonly privateServer: PrivateServer,
    private readonly middleware: Middleware,
  ) {
    vscode.commands.registerCommand("warpgauge.doctor", () => this.showDoctor());
  }

  statusOf(document: vscode.TextDocument): Status | undefined {
    return this.statuses.get(document.uri.toString());
  }

  /** Starts take turns, so that two never leave two servers. */
  restart(): Promise<void> {
    this.enter("starting");
    this.lastStart = this.lastStart.then(async () => {
      await this.stop();
      this.crashTimes = [];
      try {
        const program = (await findServer()) ?? (await this.privateServer.find(this.showInstalling));
        if (program) {
          this.doctor = new Doctor(program, () => this.restart());
          this.launch(program);
          return;
        }
        void this.install();
      } catch (error) {
        showFailure(messageOf(error), {
          "Open Settings": () =>
            vscode.commands.executeCommand("workbench.action.openSettings", "warpgauge.server"),
        });
      }
      this.enter(this.isInstalling ? "installing" : "missing");
    });
    return this.lastStart;
  }

  async install(): Promise<void> {
    if (this.isInstalling) return;
    let hasServer = false;
    try {
      hasServer = await this.privateServer.offer(() => {
        this.isInstalling = true;
        this.showInstalling();
      });
    } catch (error) {
      showFailure(messageOf(error), showLogButton);
    }
    this.isInstalling = false;
    if (hasServer) await this.restart();
    else if (this.phase === "installing") this.enter("missing");
  }

  /** Without a server there is no doctor, and looking for one offers to install it. */
  private async showDoctor(): Promise<void> {
    await (this.doctor ? this.lastStart : this.restart());
    await this.doctor?.show();
  }

  /** A server that runs goes on until the new one is there. */
  private readonly showInstalling = (): void => {
    if (this.phase !== "running") this.enter("installing");
  };

  async stop(): Promise<void> {
    const stopping = this.current;
    this.current = undefined;
    await stopping?.client.dispose().catch(() => undefined);
    stopping?.process.kill();
  }

  async sendSettings(): Promise<void> {
    if (this.phase !== "running") return;
    await this.current?.client.sendNotification(DidChangeConfigurationNotification.type, {
      settings: { warpgauge: serverSettings() },
    });
  }

  async execute<Result>(
    command: string,
    argument: unknown,
    token?: vscode.CancellationToken,
  ): Promise<Result> {
    if (this.phase !== "running" || !this.current) {
      throw new Error(this.phase === "unneeded" ? "Open a CUDA file first." : "The server is not running.");
    }
    const params = { command, arguments: [argument] };
    return (await this.current.client.sendRequest(ExecuteCommandRequest.type, params, token)) as Result;
  }

  private enter(phase: Phase): void {
    this.phase = phase;
    if (phase !== "running") this.statuses.clear();
    this.changed.fire(undefined);
  }

  private launch(program: string): void {
    this.enter("starting");
    log.info(`Starting ${program}`);
    const process = spawn(program, ["server"], { cwd: path.dirname(program) });
    const client = new Client(process, this.middleware);
    this.current = { client, process };

    let lastWords = "";
    const note = (line: string) => {
      log.info(line);
      lastWords = line.trim() || lastWords;
    };
    createInterface(process.stderr).on("line", note);
    process.on("error", (error) => {
      note(error.message);
    });
    process.on("close", (code, signal) => {
      if (this.current?.client === client)
        this.onCrash(program, signal ?? (lastWords || `status ${String(code)}`));
    });

    client.onNotification(statusNotification, (status) => {
      if (this.current?.client !== client) return;
      this.statuses.set(vscode.Uri.parse(status.uri).toString(), status);
      this.changed.fire(status);
      if (status.state === "failed") void this.doctor?.lookOnce();
    });
    client.onNotification(kernelsChangedNotification, () => {
      this.kernelsChanged.fire();
    });
    client.onNotification(pageNotification, (page) => {
      this.pageSent.fire(page);
    });
    client.start().then(
      async () => {
        if (this.current?.client !== client) return;
        this.enter("running");
        // They may have changed while it started.
        await this.sendSettings();
      },
      () => process.kill(),
    );
  }

  private onCrash(program: string, cause: string): void {
    const stopped = this.stop();
    this.crashTimes = [...this.crashTimes.filter((time) => Date.now() - time < CRASH_MEMORY_MS), Date.now()];
    if (this.crashTimes.length < MAX_CRASHES) {
      this.enter("starting");
      this.lastStart = this.lastStart.then(async () => {
        await stopped;
        if (!this.current) this.launch(program);
      });
      return;
    }
    this.enter("crashed");
    showFailure(`The server crashed ${String(MAX_CRASHES)} times and stays off (${cause}).`, {
      ...showLogButton,
      Restart: () => this.restart(),
    });
  }
}
