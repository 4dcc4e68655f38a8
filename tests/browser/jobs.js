import assert from "node:assert/strict";
import { card, confirm, given, logIn, play, see, seeLater } from "./stage.js";

const { markup, running, waiting } = given;

await play(async () => {
  const bruno = await logIn("bruno");
  const [busy, idle, free] = [0, 1, 2].map((i) => card(bruno, "gpu1").getByRole("listitem").nth(i));
  await see(busy, "80% busy");
  assert.match(await busy.innerText(), /ana vision\n<img src=x onerror=alert\(1\)>\nuntil .* at the latest/);
  await see(idle, "0% busy");
  await see(free, "Free");
  await see(card(bruno, "My jobs"), "You have no jobs");
  await see(card(bruno, "The queue"), "Its owner is at a cap");
  await see(card(bruno, "The queue"), /Starts about/);
  assert.equal(await bruno.locator("main img").count(), 0);

  const ana = await logIn("ana", `/jobs/${waiting}`);
  const why = card(ana, "Why it waits");
  await see(why, "QoS normal allows each user 2 GPUs, and you already have 2 GPUs. This job needs 1 GPU.");
  await see(card(ana, "Priority").getByRole("row", { name: "Fair-share" }), "100,000");
  await why.getByRole("link", { name: `${running}` }).click();
  await see(ana.getByRole("heading", { level: 1 }), markup);
  await see(card(ana, "Advice"), /It left a GPU idle. --gpus=1 would have cost \d+% less/);
  await see(card(ana, "GPUs busy").getByRole("row", { name: "GPU 0" }), "80%");
  await see(card(ana, "Memory").getByRole("row", { name: "Asked for" }), "32G");

  await confirm(ana, "Cancel the job");
  await seeLater(ana, ana.getByRole("heading").getByText("Cancelled"));
  await seeLater(bruno, card(bruno, "gpu1").getByRole("link", { name: "next" }));
  await card(bruno, "gpu1").getByRole("link", { name: "next" }).click();
  await see(bruno.getByRole("heading"), "Running");
  assert.equal(await bruno.getByRole("button", { name: "Cancel the job" }).count(), 0);
});
