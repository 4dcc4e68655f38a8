import assert from "node:assert/strict";
import { card, click, confirm, enter, given, logIn, play, see, seeLater } from "./stage.js";

await play(async () => {
  const carla = await logIn("carla", "/reservations");
  await carla.getByRole("link", { name: "Request a reservation" }).click();
  await carla.getByLabel("Purpose").fill(given.markup);
  await carla.getByLabel("First day").fill("2040-09-15");
  await carla.getByLabel("Last day").fill("2040-09-16");
  await see(carla, /at least 14 days.*the earliest “Last day” is/);
  await carla.getByLabel("Last day").fill("2040-10-31");
  await carla.getByLabel("GPUs", { exact: true }).fill("3");
  await see(carla, /This meets the rules. It would hold 3 GPUs/);
  await see(card(carla, "Approvals"), "robotics");
  await carla.clock.fastForward(60000); // an update leaves what is typed alone
  await click(carla, "Send the request");
  await see(carla.getByRole("heading"), "Requested");
  assert.equal(await carla.getByRole("button", { name: "Approve" }).count(), 0);

  for (const manager of ["ana", "bruno"]) {
    const page = await logIn(manager, "/reservations");
    await page.getByText("awaits your approval").getByRole("link", { name: given.markup }).click();
    await confirm(page, "Approve");
    await see(card(page, "Approvals"), `Approved by ${manager}`);
    assert.equal(await page.evaluate(() => document.activeElement.tagName), "H1");
  }
  await seeLater(carla, carla.getByRole("heading").getByText("Approved"));

  await confirm(carla, "Renew", { "New last day": "2040-11-30" });
  await see(carla, /A renewal was requested: 1.*30 Nov 2040/);

  const bruno = await logIn("bruno", "/reservations/1");
  await click(bruno, "Approve");
  await confirm(carla, "Renew", { "New last day": "2040-12-15" });
  await click(bruno.getByRole("dialog"), "Approve");
  await see(bruno.getByRole("dialog"), "The request now runs to 2040-12-15");
  await click(bruno, "Go back");

  await carla.getByRole("link", { name: "Reservations" }).click();
  await see(card(carla, "Calendar"), `${given.markup} · vision · 3 GPUs`);

  await confirm(bruno, "Revoke", { Reason: "The node is moving" });
  await see(bruno.getByRole("heading"), "Revoked");

  await bruno.goto("/account");
  await click(bruno, "Log out everywhere");
  await bruno.context().clearCookies();
  await seeLater(bruno, bruno.getByLabel("User name"));
  await enter(bruno, "carla");
  assert.equal(await bruno.getByRole("dialog").count(), 0);
});
