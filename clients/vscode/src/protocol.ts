// What the server adds to LSP, as docs/protocol.md describes it.
import { NotificationType } from "vscode-languageclient/node";

export interface Status {
  uri: string;
  state: "compiling" | "ready" | "stale" | "failed" | "ignored";
  idle: boolean;
  arch: string | null;
  message: string | null;
}

export const statusNotification = new NotificationType<Status>("warpgauge/status");
export const kernelsChangedNotification = new NotificationType<object>("warpgauge/kernelsChanged");

export interface Arch {
  arch: string;
  description: string;
  current: boolean;
  gpu?: boolean;
}

export type KernelScope = "open" | "workspace";
export const kernelOrders = ["registers", "spills", "occupancy", "name"] as const;
export type KernelOrder = (typeof kernelOrders)[number];

export interface Kernel {
  name: string;
  uri: string;
  line: number;
  arch: string;
  spill_store_bytes: number | null;
  label: string;
  short_name: string;
  figures: string;
  notes: string[];
}

export interface FailedFile {
  name: string;
  uri: string;
  line: number;
  reason: string;
}

export interface Listing {
  kernels: Kernel[];
  failures: FailedFile[];
}

export interface Page {
  title: string;
  language: string;
  text: string;
  refresh?: { command: string; argument: { uri: string } };
  links?: Link[];
  relink?: Action;
  hint?: { uri: string; line: number; columns: number };
  stale?: string;
  id?: string;
  html?: string;
  actions?: (Action & { line: number })[];
  stop?: Action | null;
}

/** A source line, and the runs of a page's lines that go with it. Only its `own` lead back to it. */
export interface Link {
  uri: string;
  line: number;
  own: Run[];
  related: Run[];
}

export type Run = [first: number, last: number];

interface Action {
  command: string;
  argument: object;
}

export const pageNotification = new NotificationType<Page>("warpgauge/page");

export function isPage(result: unknown): result is Page {
  return typeof result === "object" && result !== null && "title" in result && "text" in result;
}
