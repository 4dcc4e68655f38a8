import { card, click, confirm, logIn, play, see, seeLater } from "./stage.js";

await play(async () => {
  const ana = await logIn("ana", "/account");
  await confirm(ana, "Ask for it", { Reason: "a notebook" }, "Send the request");
  await see(card(ana, "Caps"), "Requested");

  const gil = await logIn("gil", "/account");
  await see(card(gil, "Everyone's grants"), "a notebook");
  await confirm(gil, "Grant");

  await seeLater(ana, card(ana, "Caps").getByText("Granted"));
  await seeLater(ana, card(ana, "Alerts").getByRole("button"));
  await click(ana, "Clear them");
  await see(card(ana, "Alerts"), "Nothing needs your attention");
  await click(ana, "Log out");
  await ana.getByLabel("Password").waitFor();
});
