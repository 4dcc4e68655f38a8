import { given, open, play, see, seeLater } from "./stage.js";

await play(async () => {
  const page = await open(given.link);
  await seeLater(page, page.getByText("Slurm is not answering, so this is as of"));
  await see(page, "gpu2");
});
