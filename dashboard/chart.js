// Lines over time, drawn by uPlot. Its legend gives the values under the pointer, or the current ones.
import { site } from "./api.js";
import { DAY, HOUR, instant, MINUTE } from "./format.js";
import { el } from "./html.js";
import { Component, h } from "./preact.module.js";
import uPlot from "./uPlot.esm.js";
import { t } from "./i18n.js";

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {[time: number, value: number | null][]} points
 * @property {string} [colour] A variable of the style sheet; by default the next of the palette.
 * @property {boolean} [isDashed]
 *
 * @typedef {object} Plot
 * @property {string} title
 * @property {Line[]} lines
 * @property {(value: number | null) => string} format
 * @property {{label: string, value: number}} [rule] A level to compare with.
 * @property {number} [top] The axis reaches at least this value.
 * @property {boolean} [isBytes]
 * @property {boolean} [isMonthly]
 * @property {number} [height]
 */

const PALETTE_SIZE = 8;
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, i) => 2 ** i);
const darkness = matchMedia("(prefers-color-scheme: dark)");

/** @param {number} index */
const palette = (index) => `--series-${index % PALETTE_SIZE}`;

/** @param {string} name */
const colourOf = (name) => getComputedStyle(document.body).getPropertyValue(name);

/** @param {Plot} plot */
function dataOf({ lines, rule }) {
  const tables = lines.map(({ points }) => [points.map(([time]) => time), points.map(([, value]) => value)]);
  const data = uPlot.join(/** @type {uPlot.AlignedData[]} */ (tables));
  return /** @type {uPlot.AlignedData} */ (rule ? [...data, data[0].map(() => rule.value)] : data);
}

/** Returns the index of the last point that is not in the future. @param {uPlot} plot */
const present = ({ data }) =>
  Math.max(
    [...data[0]].findLastIndex((time) => time <= site.now + MINUTE),
    0,
  );

/** @param {number} time @param {number} step */
function tick(time, step) {
  if (step >= 28 * DAY) return instant(time, { month: "short", year: "numeric" });
  if (step >= DAY) return instant(time, { day: "numeric", month: "short" });
  const weekday = step >= 6 * HOUR ? "short" : undefined;
  return instant(time, {
    weekday,
    hour: "2-digit",
    minute: "2-digit",
    second: step < MINUTE ? "2-digit" : undefined,
  });
}

/** @param {Plot} plot @returns {uPlot.Series[]} */
function seriesOf({ lines, rule, format, isMonthly }) {
  /** @type {Intl.DateTimeFormatOptions} */
  const when = isMonthly ? { month: "long", year: "numeric" } : { dateStyle: "medium", timeStyle: "short" };
  /** @type {uPlot.Series.Value} */
  const value = (self, _, i, at) => format(self.data[i][at ?? present(self)] ?? null);
  const guide = rule && {
    label: rule.label,
    stroke: colourOf("--quiet"),
    dash: [6, 6],
    value: () => format(rule.value),
  };
  return [
    { label: " ", value: (self, time) => instant(time ?? self.data[0][present(self)], when) },
    ...lines.map(({ label, colour, isDashed }, i) => ({
      label,
      value,
      stroke: colourOf(colour ?? palette(i)),
      fill: lines.length === 1 ? `${colourOf(colour ?? palette(i))}22` : undefined,
      width: 2,
      dash: isDashed ? [8, 6] : undefined,
      points: { show: isMonthly || lines[i].points.length === 1 },
    })),
    ...(guide ? [{ ...guide, points: { show: false } }] : []),
  ];
}

/** @param {Plot} plot @param {number} width @returns {uPlot.Options} */
function optionsOf(plot, width) {
  const { format, top = 0, isBytes, isMonthly, height = 190 } = plot;
  const font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const axis = {
    font,
    stroke: colourOf("--quiet"),
    ticks: { show: false },
    grid: { stroke: colourOf("--line"), width: 1 },
  };
  return {
    width,
    height,
    padding: [10, 24, 0, 0],
    series: seriesOf(plot),
    cursor: { y: false, drag: { x: false } },
    tzDate: (time) => (site.zone ? uPlot.tzDate(new Date(time * 1000), site.zone) : new Date(time * 1000)),
    scales: { y: { range: (_, __, most) => [0, most > top ? most * 1.08 : top || 1] } },
    axes: [
      {
        ...axis,
        size: 30,
        space: 70,
        grid: { show: false },
        ...(isMonthly && { incrs: [1, 2, 3, 6, 12].map((months) => months * 30 * DAY) }),
        values: (_, times, __, ___, step) => times.map((time) => tick(time, step)),
      },
      {
        ...axis,
        size: 56,
        ...(isBytes && { incrs: POWERS_OF_TWO }),
        values: (_, values) => values.map((v) => format(v)),
      },
    ],
  };
}

/** @extends {Component<Plot>} */
class Chart extends Component {
  /** @type {uPlot | undefined} */ plot;
  shape = "";
  resizing = new ResizeObserver(() => this.componentDidUpdate());

  get frame() {
    return /** @type {HTMLElement} */ (this.base);
  }

  componentDidMount() {
    this.resizing.observe(this.frame);
  }

  componentDidUpdate() {
    const { lines, rule, title } = this.props;
    const width = this.frame.clientWidth;
    const shape = JSON.stringify([title, lines.map((line) => line.label), rule, width, darkness.matches]);
    if (shape === this.shape) return this.plot?.setData(dataOf(this.props));
    this.shape = shape;
    this.plot?.destroy();
    this.plot = new uPlot(optionsOf(this.props, width), dataOf(this.props), this.frame);
  }

  componentWillUnmount() {
    this.resizing.disconnect();
    this.plot?.destroy();
  }

  /** Moves the cursor with the arrow keys. @param {KeyboardEvent} event */
  step(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by || !this.plot) return;
    const times = this.plot.data[0];
    const time = times[(this.plot.cursor.idx ?? present(this.plot)) + by];
    if (time) this.plot.setCursor({ left: this.plot.valToPos(time, "x"), top: 0 });
  }

  render() {
    const label = t("Chart: {title}", { title: this.props.title });
    return el("figure.chart", { tabIndex: 0, "aria-label": label, onKeyDown: this.step.bind(this) });
  }
}

/** @param {Plot} plot */
export const chart = (plot) => h(Chart, plot);
