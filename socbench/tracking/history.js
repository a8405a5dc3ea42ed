// The history page's charts, filter and readout. history_page.py writes the data.
// Users' text enters the page only as text nodes, never as markup.
"use strict";

const MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MONTH = 30.44 * DAY;
// In pixels. The lane above the plot holds version changes, and the one below it the runs that give no point.
const MARGIN = { left: 52, right: 10, top: 18, bottom: 36 };
const LANE = 8;
const DATE_LABEL_WIDTH = 58, VALUE_LABEL_HEIGHT = 30, LETTER_WIDTH = 7;
// A line with more points than this shows no dots, which would hide it.
const MOST_DOTS = 20;

const data = JSON.parse(document.getElementById("data").textContent);
const firstTime = Math.min(...data.environments.map((each) => each.runs[0].time));
const lastTime = Math.max(...data.environments.map((each) => each.runs.at(-1).time));
const filter = document.getElementById("filter");
const period = document.getElementById("period");
const readout = document.getElementById("readout");
const switches = [...document.querySelectorAll("#environments input")];
const sections = [...document.querySelectorAll("section.case")];
const inView = new Set(), upToDate = new Set();

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function least(items, measure) {
  return items.reduce((best, item) => (measure(item) < measure(best) ? item : best));
}

// The data

function expand(column) {
  return column.flatMap((entry) => (Array.isArray(entry) ? Array(entry[1]).fill(entry[0]) : [entry]));
}

function shownPeriod() {
  const start = Math.max(firstTime, lastTime - Number(period.value) * DAY);
  if (start === lastTime) return [start - DAY, start + DAY];
  // From midnight or from a whole minute, so that the start can have a label.
  const unit = lastTime - start > DAY ? DAY : MINUTE;
  return [Math.floor(start / unit) * unit, lastTime];
}

// A list for each environment that is switched on: the runs of the period that say something of this case.
function tracksOf(tracked) {
  const [start] = shownPeriod();
  return tracked.series
    .filter((series) => switches[series.environment].checked)
    .map((series) => {
      const environment = data.environments[series.environment];
      const columns = series.figures.map(expand), causes = expand(series.causes), definitions = expand(series.definitions);
      return environment.runs
        .map((run, i) => {
          const values = columns.map((column) => column[i]);
          return { environment, run, values, cause: causes[i], otherDefinition: definitions[i], place: i };
        })
        .filter((point) => point.run.time >= start && (point.values[0] !== null || point.cause !== null));
    })
    .filter((track) => track.length);
}

// Axes

const isTime = (figure) => figure.field === "seconds";
const isCount = (figure) => figure.field === "soc" || figure.field === "size";

function scale([from, to], [start, end]) {
  return (value) => start + ((value - from) / (to - from)) * (end - start);
}

function valueRange(values, figure) {
  const low = values.reduce((a, b) => Math.min(a, b), isTime(figure) ? 0 : Infinity);
  const high = values.reduce((a, b) => Math.max(a, b));
  const room = Math.max(0.1 * (high - low || Math.abs(high) || 1), isCount(figure) ? 1 : 0);
  return [low >= 0 ? Math.max(low - room, 0) : low - room, high + room];
}

function valueTicks([low, high], most, isWhole) {
  const rough = Math.max((high - low) / most, isWhole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= rough);
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  return count < 2 ? valueTicks([low, high], most + 1, false) : Array.from({ length: count }, (_, i) => (first + i) * step);
}

const plainNumber = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 9 }).format;
const shortNumber = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 5, notation: "compact" }).format;

function valueLabel(value) {
  if (value !== 0 && Math.abs(value) < 1e-4) return Number(value.toPrecision(4)).toExponential();
  return Math.abs(value) < 1e5 ? plainNumber(value) : shortNumber(value);
}

function dateText(time, parts) {
  return new Date(1000 * time).toLocaleString("en-US", { timeZone: "UTC", hourCycle: "h23", ...parts });
}

// Each tick is a time and its label. The first label gives the larger unit too.
function dateTicks([start, end], most) {
  const rough = (end - start) / most, ticks = [];
  const steps = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
  const step = steps.find((each) => each >= rough), day = { month: "short", day: "numeric" };
  if (step) {
    for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
      const clock = time % DAY ? { hour: "2-digit", minute: "2-digit" } : {};
      ticks.push([time, dateText(time, ticks.length && time % DAY ? clock : { ...day, ...clock })]);
    }
    return ticks.length ? ticks : dateTicks([start, end], most + 1);
  }
  const months = [1, 2, 3, 6].find((each) => each * MONTH >= rough) ?? 12 * Math.ceil(rough / MONTH / 12);
  const year = new Date(1000 * start).getUTCFullYear();
  for (let month = 0, time; (time = Date.UTC(year, month) / 1000) <= end; month += months) {
    const withYear = !ticks.length || month % 12 === 0;
    if (time >= start) ticks.push([time, dateText(time, { month: "short", year: withYear ? "numeric" : undefined })]);
  }
  return ticks.length ? ticks : dateTicks([start, end], most + 1);
}

// Charts

function level(box, y, kind) {
  return svg("line", { class: kind, x1: box.left, x2: box.right, y1: y, y2: y });
}

function band(box, y, figure) {
  const [baseline, limit] = [y(figure.baseline), y(figure.limit)];
  const area = { x: box.left, width: box.right - box.left, y: Math.min(baseline, limit), height: Math.abs(baseline - limit) };
  return [svg("rect", { class: "band", ...area }), level(box, limit, "limit"), level(box, baseline, "baseline")];
}

// One path for many marks, since a year has thousands. `shape` is drawn from each spot.
function marks(kind, spots, shape) {
  const d = spots.map((spot) => `M${spot.x.toFixed(1)},${spot.y.toFixed(1)}${shape}`).join("");
  return d ? [svg("path", { class: kind, d })] : [];
}

// Environments often give equal figures, so each line is wider than those that are drawn over it.
function lineWidth(linesAbove, lines) {
  const [thinnest, widest] = [1.5, 6];
  return thinnest + linesAbove * Math.min(thinnest, (widest - thinnest) / Math.max(lines - 1, 1));
}

// The line breaks at a run that gave no figure, and a point that stands alone gets a dot.
function line(spots, width) {
  const follows = (i) => spots[i] && spots[i - 1] && spots[i].point.place === spots[i - 1].point.place + 1;
  const d = spots.map((spot, i) => `${follows(i) ? "L" : "M"}${spot.x.toFixed(1)},${spot.y.toFixed(1)}`).join("");
  const dotted = spots.filter((_, i) => spots.length <= MOST_DOTS || !(follows(i) || follows(i + 1)));
  const dots = marks("dots", dotted, "h0").map((path) => fill(path, { "stroke-width": width + 4.5 }, []));
  return [svg("path", { class: "line", d, "stroke-width": width }), ...dots];
}

function drawChart(holder, tracked, column, tracks, dates) {
  const figure = tracked.charts[column], width = holder.clientWidth, height = holder.clientHeight;
  const box = { left: MARGIN.left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
  const isPlotted = (point) => point.values[column] !== null && point.otherDefinition === null;
  const values = tracks.flat().filter(isPlotted).map((point) => point.values[column]);
  const levels = [figure.baseline, figure.limit].filter((value) => value !== null);
  const range = valueRange(values.length || levels.length ? [...values, ...levels] : [0], figure);
  const x = scale(shownPeriod(), [box.left + 4, box.right - 4]), y = scale(range, [box.bottom, box.top]);

  const chart = svg("svg", { width, height, tabindex: 0, role: "img", "aria-label": `${figure.title} by date` });
  for (const value of valueTicks(range, (box.bottom - box.top) / VALUE_LABEL_HEIGHT + 1, isCount(figure))) {
    chart.append(level(box, y(value), "grid"), svg("text", { class: "value", x: box.left - 5, y: y(value) }, valueLabel(value)));
  }
  for (const [time, label] of dates) {
    const centre = Math.min(x(time), width - (LETTER_WIDTH * label.length) / 2);
    chart.append(svg("line", { class: "grid", x1: x(time), x2: x(time), y1: box.top, y2: height - 18 }));
    chart.append(svg("text", { class: "date", x: centre, y: height - 5 }, label));
  }
  if (figure.baseline !== null) chart.append(...band(box, y, figure));

  const walks = [], failed = [], upgrades = [], lines = [];
  tracks.forEach((track, order) => {
    const spot = (point, height) => ({ point, x: x(point.run.time), y: height });
    const walk = track.map((point) => spot(point, isPlotted(point) ? y(point.values[column]) : box.bottom + LANE));
    walks.push(walk);
    failed.push(...track.filter((point) => point.cause !== null).map((point) => spot(point, box.bottom + LANE)));
    upgrades.push(...track.filter((point) => point.run.upgrade).map((point) => spot(point, box.top - LANE)));
    const thickness = isTime(figure) ? 1 : lineWidth(tracks.length - 1 - order, tracks.length);
    const plotted = walk.filter((each) => isPlotted(each.point));
    lines.push(svg("g", { color: track[0].environment.colour }, ...line(plotted, thickness)));
  });
  chart.append(
    ...marks("upgrade-line", upgrades, `V${box.bottom}`),
    ...marks("upgrade", upgrades, "m-4,-4h8l-4,7z"),
    ...marks("redefined", walks.flat().filter((each) => each.point.otherDefinition !== null), "h0"),
    ...lines,
    ...marks("failed", failed, "m-3.5,-3.5l7,7m0,-7l-7,7"),
  );
  if (walks.length) listen(chart, tracked, walks, [failed, upgrades, ...walks].flat());
  holder.replaceChildren(chart);
}

function drawWhatIsInView() {
  for (const section of inView) {
    const holders = section.querySelectorAll(".chart");
    if (upToDate.has(section) || section.hidden || !holders.length) continue;
    const tracked = data.cases[sections.indexOf(section)], tracks = tracksOf(tracked);
    const dates = dateTicks(shownPeriod(), Math.max((holders[0].clientWidth - MARGIN.left) / DATE_LABEL_WIDTH, 2));
    holders.forEach((holder, column) => drawChart(holder, tracked, column, tracks, dates));
    upToDate.add(section);
  }
}

function redraw() {
  hideReadout();
  upToDate.clear();
  drawWhatIsInView();
}

// The readout

const cursor = svg("circle", { class: "cursor", r: 6 });

function utc(time) {
  return new Date(1000 * time).toISOString().slice(0, 16).replace("T", " ");
}

function figuresRow(point, attributes) {
  const name = html("th", {}, html("span", { style: `color: ${point.environment.colour}` }, "■ "), point.environment.name);
  if (point.values[0] === null) return html("tr", attributes, name, html("td", { colspan: point.values.length }, "failed"));
  return html("tr", attributes, name, ...point.values.map((value) => html("td", {}, value === null ? "" : plainNumber(value))));
}

// The run, and beside it the other environments' runs of that day, whose lines may lie under the same spot.
function describe(point, tracked, walks) {
  const { run } = point, isComparable = (other) => other.otherDefinition === point.otherDefinition;
  const sameDay = walks
    .map((walk) => least(walk, (spot) => Math.abs(spot.point.run.time - run.time)).point)
    .map((other) => (other.environment === point.environment ? point : other))
    .filter((other) => Math.floor(other.run.time / DAY) === Math.floor(run.time / DAY) && isComparable(other));
  const titles = tracked.charts.map((figure, column) => (column || !point.otherDefinition ? figure.name : "score"));
  const notes = [
    ["cause", point.cause !== null && `Failed: ${point.cause}`],
    ["definition", point.otherDefinition && `Defined otherwise: ${point.otherDefinition}`],
    ["changed", run.upgrade && `Changed: ${run.upgrade}`],
    ["commit", run.commit && `commit ${run.commit}`],
    ["versions", run.versions],
  ];
  return [
    html("strong", {}, `${utc(run.time)} UTC in ${point.environment.name}`),
    ...notes.filter(([, text]) => text).map(([kind, text]) => html("p", { class: kind }, text)),
    html(
      "table",
      {},
      html("tr", {}, ...["", ...titles].map((title) => html("th", {}, title))),
      ...sameDay.map((other) => figuresRow(other, other === point ? { class: "marked" } : {})),
    ),
  ];
}

// Below the chart, or above it where there is no room, so that it never covers the point or lies under a finger.
function showReadout(chart, spot, content) {
  chart.append(fill(cursor, { cx: spot.x, cy: spot.y }, []));
  readout.replaceChildren(...content);
  readout.hidden = false;
  const area = chart.getBoundingClientRect(), { offsetWidth, offsetHeight } = readout;
  const left = Math.min(area.left + spot.x - offsetWidth / 2, document.documentElement.clientWidth - offsetWidth - 4);
  const isAbove = area.bottom + offsetHeight > innerHeight && area.top > offsetHeight;
  readout.style.left = `${Math.max(left, 4)}px`;
  readout.style.top = `${scrollY + (isAbove ? area.top - offsetHeight : area.bottom)}px`;
}

function hideReadout() {
  cursor.remove();
  readout.hidden = true;
}

// The keys move along `walks`, one for each environment. The pointer finds the nearest of `targets`.
function listen(chart, tracked, walks, targets) {
  let current = walks[0].at(-1), isHeld = false;

  function show(spot) {
    current = spot;
    showReadout(chart, spot, describe(spot.point, tracked, walks));
  }

  function showNearest(event) {
    const area = chart.getBoundingClientRect(), [x, y] = [event.clientX - area.left, event.clientY - area.top];
    // Height counts for less than the date, or a noisy line would skip days. In the lanes it counts in full.
    const isInLane = y < MARGIN.top || y > area.height - MARGIN.bottom;
    show(least(targets, (spot) => Math.hypot(spot.x - x, (spot.y - y) / (isInLane ? 1 : 4))));
  }

  function step(event) {
    const row = walks.findIndex((walk) => walk[0].point.environment === current.point.environment), walk = walks[row];
    const place = walk.findIndex((spot) => spot.point === current.point);
    const beside = (other) => least(other, (spot) => Math.abs(spot.x - current.x));
    const next = {
      ArrowLeft: walk[place - 1] ?? current,
      ArrowRight: walk[place + 1] ?? current,
      ArrowUp: beside(walks.at(row - 1)),
      ArrowDown: beside(walks[(row + 1) % walks.length]),
      Home: walk[0],
      End: walk.at(-1),
    }[event.key];
    if (event.key === "Escape") hideReadout();
    if (!next || event.altKey) return;
    event.preventDefault();
    show(next);
  }

  // A click holds the readout, so that a commit can be copied from it. A lifted finger leaves it too.
  chart.addEventListener("pointerdown", (event) => {
    showNearest(event);
    isHeld = event.pointerType === "mouse" && !isHeld;
  });
  chart.addEventListener("pointermove", (event) => {
    if (!isHeld) showNearest(event);
  });
  chart.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse" && !isHeld) hideReadout();
    isHeld = false;
  });
  chart.addEventListener("pointercancel", hideReadout);
  chart.addEventListener("focus", () => show(current));
  chart.addEventListener("keydown", step);
}

// The filter

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const element of document.querySelectorAll("[data-environments]")) {
    const { case: name, environments } = element.dataset;
    const isNamed = name === undefined || words.every((word) => name.toLowerCase().includes(word));
    element.hidden = !(isNamed && environments.split(" ").some((index) => switches[index].checked));
  }
  const shown = sections.filter((section) => !section.hidden).length;
  document.getElementById("shown").textContent = shown < sections.length ? `${shown} of ${sections.length} shown` : "";
  hideReadout();
}

// A link must reach its case even if the filter hides it.
function revealLinkedCase() {
  const section = document.querySelector("section.case:target");
  if (!section?.hidden) return;
  filter.value = "";
  for (const each of switches) each.checked = true;
  applyFilter();
  redraw();
  section.scrollIntoView();
}

// A year's charts would take seconds to draw, so each case is drawn when it comes near the screen.
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) inView.add(target);
      else inView.delete(target);
    }
    drawWhatIsInView();
  },
  { rootMargin: "400px" },
);
for (const section of sections) watcher.observe(section);

// Only the width matters: a phone's height changes as it scrolls.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) redraw();
  drawnWidth = innerWidth;
});
for (const kind of ["pointerdown", "focusin"]) {
  addEventListener(kind, (event) => {
    if (!event.target.closest?.(".chart, #readout")) hideReadout();
  });
}
document.getElementById("controls").hidden = false;
addEventListener("hashchange", revealLinkedCase);
filter.addEventListener("input", () => {
  applyFilter();
  // Or the shorter page would stay scrolled to its end.
  scrollTo(0, 0);
});
period.addEventListener("change", redraw);
for (const each of switches) {
  each.addEventListener("change", applyFilter);
  each.addEventListener("change", redraw);
}
