// The page joins its scripts into one scope, so each file is checked against the declarations of the others.

import { globSync, readFileSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

const paths = globSync("api/report/scripts/*.js");
const TOP_LEVEL_NAME = /(?<=^(?:const|let|class|(?:async )?function\*?) )\w+/gm;

function configureScript(path) {
  const otherPaths = paths.filter((otherPath) => otherPath !== path);
  const otherCode = otherPaths.map((otherPath) => readFileSync(otherPath, "utf8")).join("\n");
  const importedNames = otherCode.match(TOP_LEVEL_NAME);
  const ownNames = readFileSync(path, "utf8").match(TOP_LEVEL_NAME);
  const exportedNames = ownNames.filter((name) => new RegExp(`\\b${name}\\b`).test(otherCode));
  const sharedGlobals = Object.fromEntries(importedNames.map((name) => [name, "readonly"]));
  return {
    files: [path.replaceAll("\\", "/")],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, ...sharedGlobals } },
    rules: {
      eqeqeq: "error",
      "no-unused-vars": ["error", { varsIgnorePattern: `^(${exportedNames.join("|")})$` }],
      "no-var": "error",
      "prefer-const": "error",
    },
  };
}

export default [js.configs.recommended, ...paths.map(configureScript)];
