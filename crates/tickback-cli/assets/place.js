// Where the user is, and the address that says so.
import { clamp } from "./shared.js";

// Browsers refuse an address that changes too often.
const ADDRESS_DELAY_MS = 350;
const MIN_ZOOM_TICKS = 8;
const NOWHERE = { tick: 0, event: "", entity: "", search: "", chart: "", plot: "", axes: "", zoom: "", open: "", item: "" };

// `range` is the first and the last tick, and `home` the place of an empty address.
export function createPlace(range, home) {
  const state = { ...NOWHERE };
  const views = [];
  let pending = null;

  const address = (change) => `#${new URLSearchParams(Object.entries({ ...state, ...change }).filter(([, value]) => value !== ""))}`;

  function writeAddress(method = "replaceState") {
    clearTimeout(pending);
    pending = null;
    history[method](null, "", address());
  }

  // The ticks that the bar spans.
  function span() {
    const ends = state.zoom.split("-").map((end) => clamp(Number.parseInt(end), range));
    return ends[0] < ends[1] ? ends.slice(0, 2) : range;
  }

  function zoomText(first, length) {
    const ticks = Math.max(Math.round(length), MIN_ZOOM_TICKS);
    const from = clamp(Math.round(first), [range[0], range[1] - ticks]);
    return ticks >= range[1] - range[0] ? "" : `${from}-${from + ticks}`;
  }

  // A step is a place that the browser's back button returns from.
  function go(change, { isStep = false } = {}) {
    if (isStep) writeAddress();
    const isMove = "tick" in change;
    Object.assign(state, isMove ? { event: "" } : {}, change);
    state.tick = clamp(Math.round(state.tick) || 0, range);
    const [from, to] = span();
    if (isMove && !("zoom" in change) && (state.tick < from || state.tick > to)) state.zoom = zoomText(state.tick - (to - from) / 2, to - from);
    if (isStep) writeAddress("pushState");
    else pending ??= setTimeout(writeAddress, ADDRESS_DELAY_MS);
    views.forEach((update) => update());
  }

  function zoomBy(factor, around = state.tick, [from, to] = span()) {
    const pivot = clamp(around, [from, to]);
    go({ zoom: zoomText(pivot - (pivot - from) * factor, (to - from) * factor) });
  }

  function readAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    const named = Object.keys(NOWHERE).filter((name) => given.has(name));
    go({ ...NOWHERE, ...(named.length ? Object.fromEntries(named.map((name) => [name, given.get(name)])) : home) });
  }

  addEventListener("popstate", readAddress);
  // The user may be on the way to the address bar.
  addEventListener("blur", () => writeAddress());
  const zoomTo = ([from, to]) => go({ zoom: zoomText(from, to - from) }, { isStep: true });
  return { state, range, views, address, writeAddress, readAddress, span, go, zoomBy, zoomTo };
}
