import assert from "node:assert/strict";
import { card, click, given, open, play, see } from "./stage.js";

const { ana, carla, robotics } = given.shares;

const barOf = (page, title, name) => card(page, title).getByRole("listitem").filter({ hasText: name });

async function checkBar(page, title, name, text, fraction) {
  const bar = barOf(page, title, name);
  assert.equal(await bar.locator(".figure").innerText(), text);
  const [filled, all] = await Promise.all([
    bar.locator("i").boundingBox(),
    bar.locator(".meter").boundingBox(),
  ]);
  assert.ok(Math.abs(filled.width / all.width - fraction) < 0.02, `${title} of ${name}`);
}

await play(async () => {
  const page = await open("/fairshare", { reducedMotion: "reduce" });
  await page.getByLabel("User name").fill("ana");
  await page.getByLabel("Password").fill("a guess");
  await click(page, "Log in");
  await see(page.getByRole("alert"), "The user name or the password is wrong.");
  await page.getByLabel("Password").fill(given.passwords.ana);
  await click(page, "Log in");

  const mine = card(page, "Your factor in vision");
  await see(mine, ana.factor.toFixed(2));
  await see(mine, /If you stop now and the others go on, it is back at 0.5 in about 1\d\sdays/);
  await see(card(page, "How it works"), /a GPU costs 32 points/);
  await see(card(page, "How it works"), /after 7\sdays it counts half/);

  const percent = (part) => `${Math.round(part * 100)}%`;
  await checkBar(page, "Entitlement", "robotics", "33%", robotics.share / ana.usage_fraction);
  await checkBar(page, "Recent use", "vision", percent(ana.usage_fraction), 1);
  await checkBar(page, "Factor", "robotics", robotics.factor.toFixed(2), robotics.factor);
  assert.equal(await barOf(page, "Factor", "carla").count(), 0);

  await card(page, "Factor").getByRole("link", { name: "robotics" }).press("Enter");
  await page.reload(); // as whoever is sent the address
  await checkBar(page, "Factor", "carla", carla.factor.toFixed(2), carla.factor);

  const chart = card(page, "Over time").getByRole("figure");
  const legend = (name) => chart.getByRole("row", { name }).getByRole("cell").last().innerText();
  assert.equal(await legend("carla"), carla.factor.toFixed(2));
  assert.equal(await legend("Exactly one's share"), "0.50");
  const hasLine = await chart.locator("canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.some((red, i) => i % 4 === 0 && red === 0xc2 && data[i + 1] === 0x49); // ana's colour
  });
  assert.ok(hasLine);

  const now = await chart.getByRole("row").first().innerText();
  await chart.press("ArrowLeft");
  await chart.press("ArrowLeft");
  await chart.getByText(now.trim()).waitFor({ state: "detached" });
});
