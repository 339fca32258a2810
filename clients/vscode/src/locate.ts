// Finds a server that the user installed.
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import which from "which";
import { configuredServer, isTrusted } from "./settings";

const VENV_FOLDERS = [".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts"];

async function findIn(folders: string[], name: string): Promise<string | undefined> {
  // A relative folder could lead into a project that is not trusted.
  const absolute = folders.filter((folder) => path.isAbsolute(folder));
  if (absolute.length === 0) return undefined;
  return (await which(name, { path: absolute.join(path.delimiter), nothrow: true })) ?? undefined;
}

export function findOnPath(name: string): Promise<string | undefined> {
  return findIn((process.env.PATH ?? "").split(path.delimiter), name);
}

export function findInProject(): Promise<string | undefined> {
  const roots = vscode.workspace.workspaceFolders ?? [];
  const folders = roots.flatMap((root) => VENV_FOLDERS.map((folder) => path.join(root.uri.fsPath, folder)));
  return findIn(folders, "warpgauge");
}

/** Throws where the setting names a server that is not there. */
export async function findServer(): Promise<string | undefined> {
  const setting = configuredServer().replace(/^~(?=[/\\])/, os.homedir);
  if (!setting) {
    return (await findOnPath("warpgauge")) ?? (isTrusted() ? await findInProject() : undefined);
  }
  const name = path.basename(setting);
  const found = await (name === setting ? findOnPath(name) : findIn([path.dirname(setting)], name));
  if (!found)
    throw new Error(`The setting warpgauge.server must be a program's full path, and ${setting} is not.`);
  return found;
}
