import { dot, prepare, scale } from "./shared.js";

const MARGIN = 10;
const TRACK = 30;
const SNAP_PIXELS = 5;

// The bar with its checkpoints and events, and the controls that move along it. Returns `draw`.
export function timeBar({ range, checkpoints, events, parting }, state, go) {
  const byId = (id) => document.getElementById(id);
  const canvas = byId("timebar");
  const toPixel = () => scale(range, [MARGIN, canvas.clientWidth - MARGIN]);

  const drag = (event) => go({ tick: Math.round(toPixel().back(event.offsetX)) });
  canvas.onpointerdown = (pointer) => {
    canvas.setPointerCapture(pointer.pointerId);
    const isNear = (event) => Math.abs(toPixel()(event.tick) - pointer.offsetX) < SNAP_PIXELS;
    const hit = pointer.offsetY < TRACK - 6 && events.find(isNear);
    if (hit) go({ tick: hit.tick });
    else drag(pointer);
  };
  canvas.onpointermove = (pointer) => canvas.hasPointerCapture(pointer.pointerId) && drag(pointer);

  let playback = null;
  const togglePlay = () => {
    if (!playback && state.tick === range[1]) go({ tick: range[0] });
    const own = (playback = playback ? null : { time: performance.now(), owed: 0 });
    byId("play").textContent = playback ? "Pause" : "Play";
    const advance = () => {
      if (!own || own !== playback) return;
      const now = performance.now();
      own.owed += ((now - own.time) / 1000) * byId("speed").value;
      own.time = now;
      if (own.owed >= 1) go({ tick: state.tick + Math.floor(own.owed) });
      own.owed %= 1;
      if (state.tick === range[1]) togglePlay();
      else requestAnimationFrame(advance);
    };
    advance();
  };
  const step = (ticks) => go({ tick: state.tick + ticks });
  const jump = (event) => event && go({ tick: event.tick });
  byId("play").onclick = togglePlay;
  byId("back").onclick = () => step(-1);
  byId("forward").onclick = () => step(1);
  byId("tick").onchange = ({ target }) => go({ tick: Math.round(target.value) });
  byId("range").textContent = `of ${range[0]}–${range[1]}`;
  byId("events").hidden = events.length === 0;
  byId("events").append(new Option("Jump to event…"), ...events.map(({ key, tick }) => new Option(`${tick}  ${key}`)));
  byId("events").onchange = ({ target }) => {
    jump(events[target.selectedIndex - 1]);
    target.selectedIndex = 0;
    target.blur();
  };
  addEventListener("keydown", (press) => {
    const action = {
      ArrowLeft: () => step(press.shiftKey ? -60 : -1),
      ArrowRight: () => step(press.shiftKey ? 60 : 1),
      Home: () => go({ tick: range[0] }),
      End: () => go({ tick: range[1] }),
      "[": () => jump(events.findLast((event) => event.tick < state.tick)),
      "]": () => jump(events.find((event) => event.tick > state.tick)),
      " ": togglePlay,
    }[press.key];
    const isTaken = press.target.matches(press.key === " " ? "input, select, button" : "input, select");
    if (!action || isTaken || press.altKey || press.ctrlKey || press.metaKey) return;
    press.preventDefault();
    action();
  });

  return function draw() {
    byId("tick").value = state.tick;
    Object.assign(canvas, { ariaValueMin: range[0], ariaValueMax: range[1], ariaValueNow: state.tick });
    const { pen, width, colours } = prepare(canvas);
    const x = toPixel();
    const fill = (colour, ...rectangle) => {
      pen.fillStyle = colour;
      pen.fillRect(...rectangle);
    };
    fill(colours.line, MARGIN, TRACK - 3, width - 2 * MARGIN, 6);
    fill(colours.accent, MARGIN, TRACK - 3, x(state.tick) - MARGIN, 6);
    for (const tick of checkpoints) fill(colours.dim, x(tick) - 0.5, TRACK + 7, 1, 7);
    let free = 0;
    for (const { key, tick } of events) {
      fill(colours.changed, x(tick) - 1, TRACK - 13, 2, 10);
      const label = key.length > 24 ? `${key.slice(0, 23)}…` : key;
      const labelWidth = pen.measureText(label).width;
      const left = Math.max(0, Math.min(x(tick) - labelWidth / 2, width - labelWidth));
      if (left < free) continue;
      pen.fillText(label, left, TRACK - 18);
      free = left + labelWidth + 10;
    }
    if (parting != null) fill(colours.different, x(parting) - 1, TRACK - 13, 2, 28);
    dot(pen, x(state.tick), TRACK, 7, colours.accent);
  };
}
