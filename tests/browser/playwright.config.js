import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { defineConfig } from "@playwright/test";

const lab = process.env.ORRERY_LAB_DIR ?? "/var/tmp/orrery-lab";
const chromium = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => resolve(folder, "chromium"))
  .find((path) => existsSync(path));
if (!chromium) throw new Error("chromium is not on PATH: run xtask/lab/lab.sh install browser");

export default defineConfig({
  workers: 1,
  timeout: 300_000,
  expect: { timeout: 90_000 },
  maxFailures: 1,
  reporter: "list",
  outputDir: join(lab, "run/browser/results"),
  use: {
    actionTimeout: 90_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: chromium,
      env: {
        PATH: "/usr/bin:/bin",
        HOME: join(lab, "run/browser"),
        FONTCONFIG_FILE: join(lab, "env/fonts.conf"),
      },
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
        "--no-first-run",
        "--no-proxy-server",
        // Even with those, Chromium looks up its maker's hosts.
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
      ],
    },
  },
});
