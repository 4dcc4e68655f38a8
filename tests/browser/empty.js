import assert from "node:assert/strict";
import { click, given, open, play, read, see, seeLater } from "./stage.js";

const PAGES = {
  "/jobs": "No job is running or waiting",
  "/jobs/7": "There is no job 7",
  "/fairshare": "How it works",
  "/reservations": "Nothing is reserved in these weeks",
  "/reservations?from=2040-13-45": "Nothing is reserved in these weeks",
  "/reservations/new": "So there is nothing to reserve",
  "/reservations/7": "Not found",
  "/account": "You have no quota",
  "/reports": "No job ran in this period",
  "/reports?from=someday": "someday",
  "/rules": "box has 4 CPUs",
  "/nowhere": "There is no such page",
  "/": "Nobody is waiting",
};

await play(async () => {
  const page = await open(given.link);
  for (const [path, words] of Object.entries(PAGES))
    assert.ok((await read(page, path)).includes(words), path);

  await page.route("**/api/**", (route) => route.abort());
  await seeLater(page, page.getByText("Fatia is not answering, so this is as of"));
  await see(page, "Nobody is waiting");
  await page.getByRole("link", { name: "Rules" }).click();
  await see(page.getByRole("alert"), "This cannot be shown");
  await page.unroute("**/api/**");
  await click(page, "Try again");
  await see(page, "box has 4 CPUs");

  await see(await open(given.link), "That link has been used, or has expired.");
});
