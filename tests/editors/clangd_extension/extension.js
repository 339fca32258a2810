const { LanguageClient } = require("vscode-languageclient/node");

const options = {
  documentSelector: ["cuda-cpp"],
  initializationOptions: { fallbackFlags: ["-xc++", "-include", `${__dirname}/prelude.h`] },
};

exports.activate = () => new LanguageClient("clangd", { command: process.env.CLANGD }, options).start();
