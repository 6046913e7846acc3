import { drawChart, drawPlot } from "./charts.js";
import { ask, element, latest } from "./shared.js";

const ROW_PIXELS = 22;
// Browsers cap an element's height, so past this the scrollbar moves more than a row per row.
const MAX_EXTENT_PIXELS = 8e6;
const SAMPLES = 240;
const SAMPLES_PER_CALL = 24;
const AXES = "xyzw";

// Evenly spread ticks. In a long replay they are checkpoints, which can be read without deltas.
function sampleTicks({ ticks: [first, last], checkpoints }) {
  const count = Math.min(SAMPLES, last - first);
  const spread = (pick) => Array.from({ length: count + 1 }, (_, index) => pick(index / (count || 1)));
  const ticks =
    checkpoints.length >= SAMPLES / 2
      ? spread((part) => checkpoints[Math.round(part * (checkpoints.length - 1))])
      : [...spread((part) => Math.round(first + part * (last - first))), ...checkpoints];
  return [...new Set(ticks)].sort((a, b) => a - b);
}

// One file's table, fields and charts. Returns `update`.
export function pane(file, index, isPaired, state, go) {
  const root = document.getElementById("pane").content.firstElementChild.cloneNode(true);
  document.querySelector("main").append(root);
  const part = (name) => root.querySelector(`.${name}`);
  const here = (more) => ({ file: index, tick: state.tick, entity: state.entity, ...more });
  const select = (entity) => go({ entity }, { isStep: true });
  root.querySelector("h1").textContent = file.name;
  part("legend").firstChild.hidden = !file.is_replay;
  part("legend").lastChild.hidden = !isPaired;
  part("resources").onclick = () => select("");

  // Only the rows in view are ever fetched or built.
  let found = 0;
  const updateTable = latest(async () => {
    const { scrollTop, scrollHeight, clientHeight } = part("scroller");
    const limit = Math.max(1, Math.floor(clientHeight / ROW_PIXELS));
    const offset = Math.round((scrollTop / (scrollHeight - clientHeight || 1)) * Math.max(0, found - limit));
    const answer = await ask("entities", here({ search: state.search, offset, limit }));
    found = answer.found ?? 0;
    if (offset > Math.max(0, found - limit)) updateTable();
    part("extent").style.height = `${Math.min(found * ROW_PIXELS, MAX_EXTENT_PIXELS)}px`;
    const count = (number) => number.toLocaleString("en");
    part("count").textContent = answer.error ? "" : found === answer.total ? count(found) : `${count(found)} of ${count(answer.total)}`;
    part("status").textContent = answer.hash ? `hash ${answer.hash}` : "";
    const stored = answer.stored_tick == null ? "" : `Showing tick ${answer.stored_tick}.`;
    part("note").textContent = [...file.notes, stored, answer.error ?? ""].join(" ").trim();
    part("rows").replaceChildren(...(answer.rows ?? []).map(entityRow));
  });
  part("scroller").onscroll = updateTable;

  function entityRow({ id, components, summary, is_changed, is_different }) {
    const row = element("div", "row", element("b", "", `#${id}`), element("span", "components", components), element("span", "", summary));
    row.classList.toggle("changed", is_changed);
    row.classList.toggle("different", is_different);
    row.classList.toggle("selected", id === state.entity);
    // Not a click: during play the row is replaced before the button comes up.
    row.onpointerdown = () => select(id);
    return row;
  }

  const updateFields = latest(async () => {
    const asked = here();
    const { fields = [], error, is_clipped } = await ask("fields", asked);
    part("subject").textContent = asked.entity ? `#${asked.entity}` : "Resources";
    const remark = error ?? (is_clipped ? `Only the first ${fields.length} fields are shown.` : fields.length ? null : "Nothing is saved here.");
    part("fields").replaceChildren(...fields.map(fieldRow), ...(remark ? [element("p", "", remark)] : []));
    root.dataset.tick = asked.tick;
  });

  function fieldRow({ path, text, was, other, is_number, target, is_dangling }) {
    const value = element(target ? "a" : "span", is_dangling ? "value dangling" : "value", text);
    if (target) value.href = `#${new URLSearchParams({ tick: state.tick, entity: target })}`;
    const row = element("div", "field", element("span", "path", path), value);
    row.dataset.path = path;
    for (const [mark, label, then] of [["changed", "was", was], ["different", "other:", other]]) {
      if (then == null) continue;
      row.classList.add(mark);
      row.append(element("small", mark, `${label} ${then}`));
    }
    row.classList.toggle("number", is_number);
    row.classList.toggle("selected", path === state.chart);
    if (is_number) row.onpointerdown = () => go({ chart: path });
    return row;
  }

  let bounds = {};
  const updatePlot = latest(async () => {
    const { path, choices = [], points = [], step } = await ask("plot", here({ path: state.plot }));
    const size = choices.find(([choice]) => choice === path)?.[1] ?? 2;
    const pairs = ["xy", "xz", "yz"].filter((pair) => AXES.indexOf(pair[1]) < size);
    const pair = pairs.includes(state.axes) ? state.axes : "xy";
    fillSelect(part("vector"), [...new Set(choices.map(([choice]) => choice))], path);
    fillSelect(part("axes"), pairs, pair);
    part("sampled").textContent = step > 1 ? `1 in ${step} entities` : "";
    if (bounds.of !== `${path} ${pair}`) bounds = { of: `${path} ${pair}` };
    drawPlot(part("plot"), points, [...pair].map((axis) => AXES.indexOf(axis)), bounds, state.entity, select);
    part("plot").dataset.points = points.length;
  });
  part("vector").onchange = ({ target }) => go({ plot: target.value });
  part("axes").onchange = ({ target }) => go({ axes: target.value });

  let [samples, charted] = [null, null];
  const range = file.is_replay ? file.ticks : null;
  const redrawChart = () => drawChart(part("chart"), samples, range, state.tick, (tick) => go({ tick }));
  const updateChart = latest(async (isStale) => {
    const asked = here({ path: state.chart });
    const isWanted = range && asked.path;
    const ticks = isWanted ? sampleTicks(file) : [];
    const isSampled = isWanted && ticks.length <= range[1] - range[0];
    part("charted").textContent = isWanted ? `${asked.path}${isSampled ? `, ${ticks.length} samples` : ""}` : "";
    samples = isWanted ? [] : null;
    for (let start = 0; start < ticks.length && !isStale(); start += SAMPLES_PER_CALL) {
      const batch = ticks.slice(start, start + SAMPLES_PER_CALL);
      const values = await ask("series", { ...asked, ticks: batch });
      samples.push(...batch.map((tick, position) => [tick, values[position]]));
      if (values.some((value) => value != null)) redrawChart();
    }
    redrawChart();
    part("chart").dataset.samples = samples?.filter(([, value]) => value != null).length ?? 0;
  });

  return function update() {
    [updateTable, updateFields, updatePlot, redrawChart].forEach((run) => run());
    if (charted !== `${state.entity} ${state.chart}`) updateChart();
    charted = `${state.entity} ${state.chart}`;
  };
}

// Leaves an unchanged list alone, so that an open menu stays open during play.
function fillSelect(select, values, chosen) {
  if ([...select.options].map((option) => option.value).join("\n") !== values.join("\n")) {
    select.replaceChildren(...values.map((value) => new Option(value, value)));
  }
  select.value = chosen;
  select.hidden = values.length === 0;
}
