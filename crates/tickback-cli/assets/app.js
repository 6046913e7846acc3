import { pane } from "./pane.js";
import { createPlace } from "./place.js";
import { ask, extent } from "./shared.js";
import { timeBar } from "./timebar.js";
import { transport } from "./transport.js";

const { files, parting } = await ask("overview");
for (const [index, file] of files.entries()) Object.assign(file, { index, ticks: file.ticks?.map(Number), lost: [] });
const replays = files.filter((file) => file.is_replay && file.ticks);
const range = extent((replays.length ? replays : files).flatMap((file) => file.ticks ?? [0]));
const atParting = { tick: parting?.tick ?? range[0], entity: parting?.entity ?? "", chart: parting?.path ?? "" };
const place = createPlace(range, atParting);

// What the panes have in common, so that they draw to one scale.
const shared = { plots: new Set(), bounds: new Map(), charts: new Set() };
place.views.push(...files.map((file) => pane(file, files, place, shared)));
if (replays.length) {
  const byName = new Map(replays.flatMap((file) => file.events).map((event) => [`${event.tick} ${event.key}`, { ...event, tick: Number(event.tick) }]));
  const events = [...byName.values()].sort((a, b) => a.tick - b.tick || a.sequence - b.sequence);
  const controls = transport(events, place);
  place.views.push(controls.update, timeBar({ replays, events, parting: parting?.mark }, place, controls));
}
for (const id of ["transport", "timebar"]) document.getElementById(id).hidden = replays.length === 0;

const search = document.getElementById("search");
search.oninput = () => place.go({ search: search.value });
place.views.push(() => search.value === place.state.search || (search.value = place.state.search));

const banner = document.getElementById("parting");
Object.assign(banner, { hidden: !parting, textContent: parting?.text ?? "", onclick: () => place.go(atParting, { isStep: true }) });
banner.classList.toggle("equal", Boolean(parting?.is_equal));
document.title = `${files.map((file) => file.name).join(" · ")} – Tickback`;
addEventListener("resize", () => place.go({}));
matchMedia("(prefers-color-scheme: dark)").onchange = () => place.go({});
place.readAddress();
