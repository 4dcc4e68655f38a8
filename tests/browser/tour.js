import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { translations } from "../../dashboard/translations.js";
import { given, open, play, read, see } from "./stage.js";

const folder = new URL("../../dashboard/", import.meta.url);
const source = readdirSync(folder)
  .filter((name) => name !== "translations.js")
  .map((name) => readFileSync(new URL(name, folder)))
  .join("");
const places = (text) => text.match(/\{\w+\}/g)?.sort();
for (const [english, translated] of Object.entries(translations)) {
  assert.ok(source.includes(JSON.stringify(english)), `unused: ${english}`);
  assert.deepEqual(translated.map(places), [places(english), places(english)], english);
}

const READERS = [
  [
    { locale: "en-US" },
    "Your factor in vision",
    "Who goes first",
    /Expected start|Its start cannot|no start time/,
  ],
  [
    { locale: "pt-BR", viewport: { width: 360, height: 700 } },
    "Seu fator em vision",
    "Limites",
    /Início previsto|prever o seu início|Não tem hora/,
  ],
  [
    { locale: "it-IT", colorScheme: "dark" },
    "Il tuo fattore in vision",
    "Chi passa per primo",
    /Partenza prevista|prevedere la sua|Non ha un orario/,
  ],
];
const PATHS =
  "/ /jobs?state=ended /reservations /reservations/1 /reservations/2 /reservations/3 /reservations/new /account /reports?by=month /reports";

await play(async () => {
  const first = await open(given.link, { locale: "de-DE" });
  await see(first, "history are simulated");
  await see(first, "My jobs");
  const { jobs } = await first.evaluate(() => fetch("/api/v1/jobs").then((response) => response.json()));
  const paths = [...PATHS.split(" "), ...[1, jobs[0].id, jobs.at(-1).id].map((id) => `/jobs/${id}`)];

  const storageState = await first.context().storageState();
  for (const [options, factor, rule, start] of READERS) {
    const page = await open("/", { ...options, storageState });
    for (const path of paths) {
      await read(page, path);
      assert.equal(await page.locator(".failed").count(), 0, path);
    }
    assert.ok((await read(page, "/fairshare?open=vision")).includes(factor));
    assert.ok((await read(page, "/rules")).includes(rule));
    assert.match(await read(page, paths.at(-1)), start);
  }

  await read(first, "/jobs?state=ended");
  await first.locator("tbody tr").last().getByRole("link").first().click();
  await see(first, "Time limit");
  await first.goBack();
  await first.waitForFunction(() => scrollY > innerHeight);

  await read(first, "/reports");
  const [download] = await Promise.all([
    first.waitForEvent("download"),
    first.getByText("Download CSV").click(),
  ]);
  assert.match(readFileSync(await download.path(), "utf8"), /^account,jobs,.*\nvision,\d+,/s);
});
