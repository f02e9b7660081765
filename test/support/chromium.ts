import { existsSync } from "node:fs";
import { chromium, type Page } from "playwright-core";
import { findOnPath } from "#db/cluster/find-programs.ts";

const MAC_BROWSERS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

export const DESKTOP = { viewport: { width: 1440, height: 900 } };
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

/** The machine's own Chromium, headless. */
export function launchChromium() {
  const executablePath =
    process.env.CHROMIUM_PATH ||
    findOnPath("chromium", "chromium-browser", "google-chrome") ||
    MAC_BROWSERS.find(existsSync);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Waits until the page has a heading and nothing on it is still loading. */
export async function waitForPageLoad(page: Page) {
  await page.waitForFunction(() => document.querySelector("h1") && !document.querySelector('[aria-busy="true"]'));
}
