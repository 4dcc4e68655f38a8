// What the scenes share. tests/commands/visitors.py starts each, and gives it the facts of its site.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

export const given = JSON.parse(process.argv[2]);

const faults = [];
let browser;

/** Fails on a script's error, an alert box, or whatever the security policy blocks. */
export async function play(scene) {
  browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    await scene();
  } catch (error) {
    console.error(faults, await browser.contexts().at(-1)?.pages()[0]?.innerText("body"));
    throw error;
  } finally {
    await browser.close();
  }
  assert.deepEqual(faults, []);
}

export async function open(path, options = {}) {
  const page = await browser.newPage({ baseURL: given.url, locale: "en-GB", ...options });
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (line) => /^Failed to load/.test(line.text()) || faults.push(line.text()));
  await page.clock.install();
  await page.goto(path);
  return page;
}

export const logIn = async (user, path = "/") => enter(await open(path), user);

export async function enter(page, user) {
  await page.getByLabel("User name").fill(user);
  await page.getByLabel("Password").fill(given.passwords[user]);
  await page.keyboard.press("Enter");
  await page.getByRole("navigation", { name: "My account" }).getByText(user).waitFor();
  return page;
}

export const card = (page, name) => page.getByRole("region", { name, exact: true });

export const see = (place, text) => place.getByText(text).first().waitFor();

export const click = (place, name) => place.getByRole("button", { name, exact: true }).click();

/** Presses a button, and then the one that confirms it. */
export async function confirm(page, name, fields = {}, verb = name) {
  await click(page, name);
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await click(dialog, verb);
  await dialog.waitFor({ state: "detached" });
}

/** Moves the page's clock on until it has updated itself. */
export async function seeLater(page, locator) {
  const deadline = Date.now() + 30000;
  while (!(await locator.first().isVisible())) {
    assert.ok(Date.now() < deadline, `${locator} never came`);
    await page.clock.fastForward(5000);
  }
}

/** Opens a page as a click would, and returns its text once it has loaded. */
export async function read(page, path) {
  await page.evaluate((address) => import("/assets/address.js").then(({ go }) => go(address)), path);
  await page.locator("main:not(:has(.loading)) h1").waitFor();
  const text = await page.innerText("main");
  assert.doesNotMatch(text, /undefined|NaN|\bnull\b|\[object|\{\w+\}/, path);
  assert.ok(
    await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
    `${path} is too wide`,
  );
  return text;
}
