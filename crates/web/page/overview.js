// Live charts of each tenant's throughput, latency, memory and CPU time. The server draws them.

import { poll } from "./api.js";
import { addressOf, make, meter, scopeBar, table } from "./dom.js";
import { count, microseconds, percent, rate, size } from "./format.js";

/** @typedef {Record<"commands_per_second" | "p50_us" | "p99_us" | "cores", number | null> & {memory_bytes: number}} Figures */
/**
 * @typedef {Figures & {tenant: string, colour: string | null, memory_limit_bytes: number,
 *   keys: number | null, connections: number, is_corrupt: boolean}} Row
 * @typedef {{tenants: number, total: Figures, charts: Record<string, string>, rows: Row[]}} Overview
 */

/** @type {{name: string, title: string, headline: (overview: Overview) => [string, string]}[]} */
const CHARTS = [
  {
    name: "throughput",
    title: "Throughput",
    headline: ({ total }) => [rate(total.commands_per_second), "commands a second"],
  },
  { name: "latency", title: "Latency", headline: latency },
  { name: "memory", title: "Memory", headline: ({ total }) => [size(total.memory_bytes), "in use"] },
  { name: "cpu", title: "CPU", headline: ({ total }) => [percent(total.cores), "of one core"] },
];

const HEADINGS = ["Tenant", "#Commands/s", "#Median", "#p99", "#CPU", "#Memory", "#Keys", "#Connections"];

/** @param {Overview} overview @returns {[string, string]} */
function latency({ tenants, total, rows }) {
  if (tenants === 1) return [microseconds(total.p99_us), "p99, with the median in grey"];
  const tails = rows.flatMap((row) => row.p99_us ?? []);
  return [microseconds(tails.length ? Math.max(...tails) : null), "p99 of the slowest tenant"];
}

/** @param {Row} row @param {boolean} isLinked */
function cells(row, isLinked) {
  const dot = make("span", "dot");
  dot.style.background = row.colour ?? "";
  const name = isLinked ? make("a", { href: addressOf("overview", row.tenant) }, row.tenant) : row.tenant;
  const quota = meter("", ["server", row.memory_bytes / row.memory_limit_bytes]);
  return [
    make("span", {}, dot, name, make("span", "bad", row.is_corrupt ? " memory corrupt" : "")),
    rate(row.commands_per_second),
    microseconds(row.p50_us),
    microseconds(row.p99_us),
    percent(row.cores),
    make("span", {}, size(row.memory_bytes), make("span", "faint", ` of ${size(row.memory_limit_bytes)}`), quota),
    count(row.keys),
    count(row.connections),
  ];
}

/** @param {HTMLElement} main @param {import("./api.js").Context} context */
export function showOverview(main, context) {
  const charts = CHARTS.map((chart) => {
    const [figure, meaning, plot] = [make("strong"), make("span", "faint"), make("div", "plot")];
    const head = make("div", "bar", make("h2", "grow", chart.title), figure, meaning);
    return { ...chart, figure, meaning, plot, card: make("section", "card chart", head, plot) };
  });
  const [summary, tenants] = [make("span", "faint"), make("section", "card wide")];
  main.append(scopeBar(context, "overview", summary), make("div", "charts", ...charts.map((it) => it.card)), tenants);

  /** @param {Overview} overview */
  function show(overview) {
    for (const { name, title, headline, figure, meaning, plot } of charts) {
      [figure.textContent, meaning.textContent] = headline(overview);
      // As an image, SVG can neither run nor load anything. The last one stays until this one is ready.
      const image = make("img", {
        alt: `${title} over time`,
        src: `data:image/svg+xml,${encodeURIComponent(overview.charts[name])}`,
      });
      image.onload = () => plot.replaceChildren(image);
    }
    const isAll = context.session.is_operator && context.tenant === null;
    const isPart = overview.rows.length < overview.tenants;
    summary.textContent = isAll
      ? count(overview.tenants) + (isPart ? `, with the ${overview.rows.length} that stand out listed` : "")
      : "";
    tenants.replaceChildren(
      table(
        HEADINGS,
        overview.rows.map((row) => cells(row, isAll)),
      ),
    );
  }

  const { plot } = charts[0];
  poll(context, "overview", show, () => ({ width: `${plot.clientWidth}`, height: `${plot.clientHeight}` }));
}
