// Usage: pages.js LINK PATH...
// How long each page takes in a new Chromium profile, from asking until no part is still loading.
import { chromium } from "playwright-core";

const [link, ...paths] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const first = await browser.newPage();
await first.goto(link);
const storageState = await first.context().storageState();
await first.close();

async function time(path) {
  const page = await browser.newPage({ storageState });
  await page.waitForTimeout(1000); // Chromium is still starting the tab
  await page.goto(new URL(path, link).href, { waitUntil: "commit" });
  const done = await page.waitForFunction(
    () => document.querySelector("main:not(:has(.loading)) h1") && performance.now(),
  );
  const milliseconds = await done.jsonValue();
  if (await page.locator(".failed").count()) throw new Error(await page.innerText("main"));
  await page.close();
  return milliseconds;
}

for (const path of paths) {
  const times = [];
  while (times.length < 5) times.push(await time(path));
  times.sort((a, b) => a - b);
  console.log(`${path}: ${times[2].toFixed(0)} ms, at worst ${times[4].toFixed(0)} ms`);
}
await browser.close();
