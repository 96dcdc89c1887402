// F1 against shots, time and cost.

const SHAPES = [
  "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "M-4-4h8v8h-8z", "M0-5.5L5.5 0 0 5.5-5.5 0z", "M0-5.5L5.5 4.5h-11z",
  "M0 5.5L5.5-4.5h-11z", "M-2-5h4v3h3v4h-3v3h-4v-3h-3v-4h3z", "M-4.5-5.5L5.5 0-4.5 5.5z",
];
const families = new Map(summary.families);
const series = (name, ...children) =>
  svg("g", { class: `series c${families.get(name) % document.body.dataset.colours}`, "data-family": name }, ...children);
const marker = (name, attributes) => svg("path", { class: "point", d: SHAPES[families.get(name) % SHAPES.length], ...attributes });

/** Map `values`, with a margin, onto the pixels from `first` to `last`. */
function scale(values, first, last, margin, warp = (value) => value) {
  const low = warp(Math.min(...values)), high = warp(Math.max(...values)), pad = (high - low) * margin || 0.5;
  return (value) => first + ((warp(value) - low + pad) / (high - low + 2 * pad)) * (last - first);
}

function logTicks(values) {
  const low = Math.min(...values), high = Math.max(...values), ticks = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high) + 1; power++)
    for (const digit of high / low > 100 ? [1] : [1, 2, 5]) ticks.push(Number(`${digit}e${power}`));
  return ticks.filter((tick, at) => (ticks[at + 1] ?? Infinity) > low && (ticks[at - 1] ?? 0) < high);
}

function plot(axis, lines, width) {
  const height = Math.min(380, width * 0.85), points = lines.flatMap(([, own]) => own), xs = points.map(([x]) => x);
  const low = Math.min(...points.map((point) => point[2])), high = Math.max(...points.map((point) => point[3]));
  const step = [1, 2, 5, 10, 20].find((size) => (high - low) / size <= 8), yTicks = [];
  for (let tick = Math.floor(low / step) * step; tick < high + step; tick += step) yTicks.push(tick);
  const xTicks = axis === "shots" ? [...new Set(xs)] : logTicks(xs);
  const x = axis === "shots" ? scale(xs, 34, width, 0.15) : scale(xTicks, 34, width, 0.05, Math.log10);
  const y = scale(yTicks, height - 40, 10, 0.01), reading = html("output", {});
  const drawn = lines.map(([name, own], index) => {
    const nudge = axis === "shots" ? (index - (lines.length - 1) / 2) * Math.min(5, 35 / lines.length) : 0;
    const at = (point) => x(point[0]) + nudge;
    return series(name,
      svg("path", { d: `M${own.map((point) => `${at(point)} ${y(point[1])}`).join("L")}` }),
      own.flatMap((point) => {
        const [value, f1, from, to, system] = point;
        const label = `${system}: F1 ${f1.toFixed(1)} (${from.toFixed(1)}–${to.toFixed(1)}); ${summary.axes[axis]} ${Number(value.toPrecision(3))}`;
        const dot = marker(name, { transform: `translate(${at(point)} ${y(f1)})`, tabindex: 0, role: "img", "aria-label": label });
        for (const event of ["pointerenter", "focus"]) dot.addEventListener(event, () => (reading.textContent = label));
        return [svg("line", { x1: at(point), x2: at(point), y1: y(from), y2: y(to) }), dot];
      }));
  });
  return [
    svg("svg", { viewBox: `0 0 ${width} ${height}` },
      yTicks.flatMap((tick) => [
        svg("line", { class: "grid", x1: 34, x2: width, y1: y(tick), y2: y(tick) }),
        svg("text", { x: 26, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
      ]),
      xTicks.map((tick) => svg("text", { x: x(tick), y: height - 22, "text-anchor": "middle" }, String(tick))),
      svg("text", { x: (width + 34) / 2, y: height - 3, "text-anchor": "middle" }, summary.axes[axis] + (axis === "shots" ? "" : " (log scale)")),
      drawn),
    reading,
  ];
}

painters.set("charts", (column) => {
  const charts = Object.entries(column.charts).filter(([, lines]) => lines.length);
  const figures = charts.map(([axis]) => html("figure", {}, html("figcaption", {}, `F1 against ${axis}`)));
  $("#plots").replaceChildren(...(charts.length ? figures : [html("p", { class: "card" }, "There is nothing to plot.")]));
  charts.forEach(([axis, lines], at) => figures[at].append(...plot(axis, lines, figures[at].clientWidth)));
  const names = new Set(charts.flatMap(([, lines]) => lines.map(([name]) => name)));
  $("#families").replaceChildren(...[...families.keys()].filter((name) => names.has(name)).map((name) =>
    html("li", { "data-family": name, tabindex: 0 }, svg("svg", { viewBox: "-7 -7 14 14" }, series(name, marker(name, {}))), name)));
});

for (const event of ["pointerover", "focusin"])
  $("[data-view=charts]").addEventListener(event, ({ target }) => {
    const chosen = target.closest("[data-family]")?.dataset.family;
    for (const each of $$("#plots .series")) each.classList.toggle("dimmed", chosen !== undefined && each.dataset.family !== chosen);
  });
