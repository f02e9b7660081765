import { createRequire } from "node:module";
import { join } from "node:path";
import type axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import type { createApiClient, Session } from "./api.ts";
import { DESKTOP, launchChromium, PHONE, waitForPageLoad } from "./chromium.ts";

export { PHONE, waitForPageLoad } from "./chromium.ts";

const AXE_PATH = createRequire(import.meta.url).resolve("axe-core/axe.min.js");

type Server = Pick<ReturnType<typeof createApiClient>, "url" | "logIn">;

export interface PageOptions extends BrowserContextOptions {
  /** Defaults to an admin's session; `null` is logged out. */
  session?: Session | null;
  /** Console errors that the test provokes. Chromium logs every failed request: `/status of 400/`. */
  expectedErrors?: RegExp;
}

let browser: Promise<Browser> | undefined;
const adminSessions = new Map<string, Promise<Session>>();

afterAll(async () => (await browser)?.close());

function getAdminSession(server: Server) {
  if (!adminSessions.has(server.url)) adminSessions.set(server.url, server.logIn());
  return adminSessions.get(server.url);
}

/**
 * Opens a path in a fresh browser profile and waits for it to load. The page closes when the test ends, and the test
 * fails if it logged an error, threw, or opened a dialog such as `alert(1)`.
 */
export async function openPage(server: Server, path: string, options: PageOptions = {}): Promise<Page> {
  const { session = await getAdminSession(server), expectedErrors, ...profile } = options;
  browser ??= launchChromium();
  const context = await (await browser).newContext({
    ...DESKTOP,
    baseURL: server.url,
    timezoneId: "UTC",
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    ...profile,
  });
  if (session) await context.addCookies(session.cookies);

  const errors: string[] = [];
  context.on("weberror", (error) => errors.push(String(error.error().stack)));
  context.on("console", (message) => {
    if (message.type() === "error") errors.push(`${message.text()} (${message.location().url})`);
  });
  context.on("dialog", (dialog) => {
    errors.push(`A dialog opened: ${dialog.message()}`);
    void dialog.dismiss();
  });
  onTestFinished(async () => {
    const unexpected = errors.filter((error) => !expectedErrors?.test(error));
    await context.close();
    expect(unexpected, "errors in the browser's console").toEqual([]);
  });

  const page = await context.newPage();
  await page.goto(path);
  await waitForPageLoad(page);
  return page;
}

/** Fails on any axe violation, or if the page scrolls sideways. */
export async function expectAccessible(page: Page) {
  await waitForPageLoad(page);
  if (!(await page.evaluate('"axe" in window'))) await page.addScriptTag({ path: AXE_PATH });
  const findings = await page.evaluate(async () => {
    const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({ resultTypes: ["violations"] });
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`));
  });
  expect(findings, `axe findings on ${page.url()}`).toEqual([]);
  // Charts follow a resize a frame later.
  await expect
    .poll(() => page.evaluate(() => document.documentElement.scrollWidth), { message: "page width", timeout: 5000 })
    .toBeLessThanOrEqual(page.viewportSize()!.width);
}

/** Saves the whole page as `name.png` in the directory SCREENSHOTS. Does nothing if that variable is unset. */
export async function saveScreenshot(page: Page, name: string) {
  if (!process.env.SCREENSHOTS) return;
  await waitForPageLoad(page);
  await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
}

/** Checks the loaded page on a desktop in light and then on a phone in dark, and saves both screenshots under `name`. */
export async function expectAccessibleOnEachDevice(page: Page, name: string) {
  await saveScreenshot(page, `${name}-desktop`);
  await expectAccessible(page);
  await Promise.all([page.setViewportSize(PHONE.viewport), page.emulateMedia({ colorScheme: "dark" })]);
  await saveScreenshot(page, `${name}-phone`);
  await expectAccessible(page);
  await Promise.all([page.setViewportSize(DESKTOP.viewport), page.emulateMedia({ colorScheme: "light" })]);
}
