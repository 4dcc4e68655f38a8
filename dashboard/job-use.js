// What a job used against what it asked for, and what to ask for next time.
import { chart } from "./chart.js";
import { duration, number, percent, size, timeLimit } from "./format.js";
import { el } from "./html.js";
import { card, columns, empty, meter, stat } from "./components.js";
import { rich, t } from "./i18n.js";

/** @param {Use} use */
const busyCpus = ({ cpu_seconds: busy, measured_seconds: all }) => (busy !== null && all ? busy / all : null);

/** @param {Advice} advice @param {Use} use */
function finding({ wants, resource }, use) {
  const { job } = use;
  if (wants === "more" && resource === "cpus")
    return t("Its CPUs were full while its GPUs waited; more CPUs for loading data may end it sooner.");
  if (wants === "more") return resource === "time" ? t("It ran out of time.") : t("It ran out of memory.");
  if (resource === "gpus") return t("It left a GPU idle.");
  if (resource === "cpus")
    return t("It kept {used} of its {all} CPUs busy.", { used: number(busyCpus(use)), all: job.cpus });
  return resource === "time"
    ? t("It took {used} (limit: {all}); a shorter limit fits more gaps in the queue.", {
        used: duration(use.elapsed_seconds),
        all: timeLimit(job.time_limit_seconds),
      })
    : t("It used {used} of its {all} of memory.", {
        used: size(use.max_memory_bytes),
        all: size(job.memory_bytes),
      });
}

/** @param {Advice} advice @param {Use} use */
function advise(advice, use) {
  const values = { option: el("code", advice.option), saving: percent(advice.saving) };
  const suggestion =
    (advice.saving ?? 0) >= 0.005
      ? rich("{option} would have cost {saving} less.", values)
      : rich("Try {option}.", values);
  return el("li", finding(advice, use), " ", advice.option && suggestion);
}

/** @param {Use} use */
function totals(use) {
  const { job, elapsed_seconds: elapsed, max_memory_bytes: memory } = use;
  const busy = use.gpus.flatMap(({ utilisation }) => utilisation ?? []);
  const gpus = busy.length ? busy.reduce((sum, part) => sum + part) : null;
  /** @param {string} label @param {number | null} used @param {number | null} all @param {(value: number | null) => string} format */
  const against = (label, used, all, format) =>
    stat(
      label,
      [format(used), all && el("small.quiet", ` / ${format(all)}`)],
      all && meter((used ?? 0) / all),
    );
  return el(
    ".stats",
    against(t("Time"), elapsed, job.time_limit_seconds, duration),
    job.gpus > 0 && against(t("GPUs busy"), gpus, job.gpus, number),
    against(t("CPUs busy"), busyCpus(use), job.cpus, number),
    against(t("Peak memory"), memory, job.memory_bytes, size),
    stat(t("Charge"), [number(use.charge), el("small.quiet", ` ${t("points")}`)]),
  );
}

/** @param {Use} use */
function charts({ job, gpus, samples }) {
  /** @param {string} label @param {Samples | undefined} series @returns {import("./chart.js").Line[]} */
  const line = (label, series) =>
    series?.values.some(Number.isFinite)
      ? [
          {
            label,
            points: series.values.map((value, i) => [
              Number(job.start_time) + i * series.step_seconds,
              value,
            ]),
          },
        ]
      : [];
  const eachGpu = (/** @type {string} */ key) =>
    gpus.flatMap((gpu) => line(`GPU ${gpu.index}`, gpu.samples[key]));
  const asked = (/** @type {number} */ value) => ({ label: t("Asked for"), value });
  const disk = [
    ...line(t("Read"), samples?.read_bytes_per_second),
    ...line(t("Written"), samples?.written_bytes_per_second),
  ];
  /** @type {import("./chart.js").Plot[]} */
  const plots = [
    { title: t("GPUs busy"), lines: eachGpu("utilisation"), format: (value) => percent(value, 0), top: 1 },
    { title: t("GPU memory"), lines: eachGpu("memory_bytes"), format: size, isBytes: true },
    { title: t("CPUs busy"), lines: line(t("Used"), samples?.cpus), format: number, rule: asked(job.cpus) },
    {
      title: t("Memory"),
      lines: line(t("Used"), samples?.memory_bytes),
      format: size,
      isBytes: true,
      rule: asked(job.memory_bytes),
    },
    { title: t("GPU power"), lines: eachGpu("watts"), format: (watts) => `${number(watts)} W` },
    { title: t("Disk, per second"), lines: disk, format: size, isBytes: true, top: 2 ** 20 },
  ];
  const cards = plots.filter(({ lines }) => lines.length).map((plot) => card(plot.title, chart(plot)));
  return cards.length ? columns(cards) : el(".card", empty(t("There are no measurements to chart")));
}

/** @param {Use} use */
export const useOf = (use) => [
  totals(use),
  use.advice.length > 0 &&
    card(
      t("Advice"),
      el(
        "ul.points",
        use.advice.map((advice) => advise(advice, use)),
      ),
    ),
  charts(use),
];
