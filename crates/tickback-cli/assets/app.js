import { pane } from "./pane.js";
import { ask } from "./shared.js";
import { timeBar } from "./timebar.js";

// Browsers refuse an address that changes too often.
const ADDRESS_DELAY_MS = 150;

const { files, parting } = await ask("overview");
const replays = files.filter((file) => file.is_replay && file.ticks);
const ends = (replays.length ? replays : files).flatMap((file) => file.ticks ?? [0]).map(Number);
const range = [Math.min(...ends), Math.max(...ends)];
const atParting = { tick: parting?.tick ?? range[0], entity: parting?.entity ?? "", chart: parting?.path ?? "" };
const state = { tick: 0, entity: "", search: "", chart: "", plot: "", axes: "" };

let pendingAddress;
function writeAddress(method) {
  clearTimeout(pendingAddress);
  history[method](null, "", `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value !== ""))}`);
}

// A step is a place that the browser's back button returns from.
function go(change, { isStep = false } = {}) {
  if (isStep) writeAddress("replaceState");
  Object.assign(state, change);
  state.tick = Math.min(Math.max(Math.round(state.tick) || 0, range[0]), range[1]);
  clearTimeout(pendingAddress);
  if (isStep) writeAddress("pushState");
  else pendingAddress = setTimeout(writeAddress, ADDRESS_DELAY_MS, "replaceState");
  if (search.value !== state.search) search.value = state.search;
  views.forEach((update) => update());
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const named = Object.keys(state).filter((name) => given.has(name));
  go(named.length ? { entity: "", ...Object.fromEntries(named.map((name) => [name, given.get(name)])) } : atParting);
}

const views = files.map((file, index) => pane(file, index, files.length > 1, state, go));
if (replays.length) {
  const events = new Map(replays.flatMap((file) => file.events).map((event) => [`${event.tick} ${event.key}`, event]));
  const checkpoints = replays.flatMap((file) => file.checkpoints);
  views.push(timeBar({ range, checkpoints, events: [...events.values()].sort((a, b) => a.tick - b.tick), parting: parting?.tick }, state, go));
}
for (const id of ["transport", "timebar"]) document.getElementById(id).hidden = replays.length === 0;

const search = document.getElementById("search");
search.oninput = () => go({ search: search.value });
const banner = document.getElementById("parting");
Object.assign(banner, { hidden: !parting, textContent: parting?.text ?? "", onclick: () => go(atParting, { isStep: true }) });
document.title = `${files.map((file) => file.name).join(" · ")} – Tickback`;
addEventListener("hashchange", readAddress);
addEventListener("resize", () => go({}));
readAddress();
