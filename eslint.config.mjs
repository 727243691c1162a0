// The packages are installed with the browser tests, so that nothing else needs Node.
import { createRequire } from "node:module";

const require = createRequire(new URL("tests/browser/", import.meta.url));
const globals = require("globals");

export default [
  { ignores: ["target"] },
  require("@eslint/js").configs.recommended,
  { files: ["surfaces/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**", "*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
