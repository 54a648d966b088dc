// usage: node pyodide.cjs PACKAGE PROGRAM. A calling program that holds a secret and uses Pyodide.
const { readFileSync, unlinkSync } = require("node:fs");
const [, , folder, program] = process.argv;

const path = process.env.COMPARE_VARIABLE_FILE;
if (path) {
  globalThis.canary = readFileSync(path, "utf8");
  unlinkSync(path);
}

require(folder)
  .loadPyodide({ jsglobals: Object.create(null) })
  .then((pyodide) => pyodide.runPython(readFileSync(program, "utf8")))
  .catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
