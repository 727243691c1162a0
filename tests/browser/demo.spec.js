import { spawn } from "node:child_process";
import { once } from "node:events";

import { expect, test } from "@playwright/test";

import { go, inspect, send, watched } from "./helpers.js";

test("the demo goes from a finding to its fix, and says so when the server is gone", async ({ browser }) => {
  const env = { HOME: process.env.HOME, ORRERY_LISTEN: "127.0.0.1:0" };
  const demo = spawn(process.env.ORRERY_BINARY, ["demo", "--json"], { env });
  try {
    const link = JSON.parse((await once(demo.stdout, "data"))[0]).sign_in;
    const page = await watched(browser, new URL(link).origin);
    await page.goto(link);
    const finding = page.locator(".finding").first();
    await expect(finding.getByRole("figure")).toContainText(/shop\/cart[^]*kafka ConsumerGroup/);
    await expect(finding.getByRole("button")).toHaveCount(0);

    await page.getByRole("button", { name: "admin" }).click();
    await finding.getByRole("button", { name: "Propose this fix" }).waitFor();
    await inspect(page, "findings");
    await finding.getByRole("button", { name: "Propose this fix" }).click();
    await expect(finding.locator(".diff")).toContainText("db-primary");
    await finding.getByRole("button", { name: "Approve" }).scrollIntoViewIfNeeded();
    await inspect(page, "findings-fix");
    await finding.getByRole("button", { name: "Approve" }).click();
    await expect(finding).toContainText("applied");
    await page.getByRole("button", { name: "Run triage" }).click();
    await expect(page.getByText("Nothing is wrong")).toBeVisible();
    await expect(page.getByRole("navigation", { name: "Runs" }).getByRole("link")).toHaveCount(3);

    await page.getByRole("button", { name: "Switch between light and dark" }).click();
    await go(page, "Chat");
    await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
    await page.locator(".composer[data-ready]").waitFor();
    demo.kill();
    await once(demo, "exit");
    await send(page, "/help");
    await expect(page.getByRole("alert")).toContainText("cannot be reached");
    await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue("/help");
  } finally {
    demo.kill();
  }
});
