// Which documents concern the server.
import * as vscode from "vscode";

// Headers without kernels are among these: the server leaves them alone.
export const documentSelector = [
  { scheme: "file", language: "cuda-cpp" },
  { scheme: "untitled", language: "cuda-cpp" },
  { scheme: "file", pattern: "**/*.{cu,cuh,h,hh,hpp,hxx,h++,inl}" },
];

export function isServed(document: vscode.TextDocument): boolean {
  return vscode.languages.match(documentSelector, document) > 0;
}

/** A C++ project without CUDA never hears of warpgauge. */
export function needsServer(document: vscode.TextDocument): boolean {
  return (
    isServed(document) && (document.languageId === "cuda-cpp" || document.getText().includes("__global__"))
  );
}
