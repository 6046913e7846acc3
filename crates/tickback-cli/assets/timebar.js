// The bar: a lane for each replay with what it stores and what it has lost, and the events.
import { box, dot, prepare, scale } from "./canvas.js";
import { clamp } from "./shared.js";

const MARGIN = 10;
const TRACK = 30;
const LANE = 6;
const LABELS_END = 15;
const SNAP_PIXELS = 5;

// Returns `draw`.
export function timeBar({ replays, events, parting }, place, { seek, jump }) {
  const { state } = place;
  const canvas = document.getElementById("timebar");
  const toPixel = () => scale(place.span(), [MARGIN, canvas.clientWidth - MARGIN]);
  const isInView = (tick, span = place.span()) => clamp(tick, span) === tick;
  let [shown, labels] = [[], []];

  function eventAt({ offsetX, offsetY }) {
    if (offsetY >= TRACK - LANE) return undefined;
    const label = offsetY < LABELS_END && labels.find(({ left, right }) => left <= offsetX && offsetX <= right);
    if (label) return label.event;
    const x = toPixel();
    const distance = (event) => Math.abs(x(event.tick) - offsetX);
    const least = shown.reduce((best, event) => Math.min(best, distance(event)), SNAP_PIXELS);
    // The events of one tick share a mark, and clicks take them in turn.
    const nearest = shown.filter((event) => distance(event) === least);
    return nearest[(nearest.findIndex(({ key }) => key === state.event) + 1) % nearest.length];
  }

  const drag = ({ offsetX }) => seek(clamp(Math.round(toPixel().back(offsetX)), place.span()));
  canvas.onpointerdown = (pointer) => {
    const event = eventAt(pointer);
    if (event) return jump(event);
    canvas.setPointerCapture(pointer.pointerId);
    drag(pointer);
  };
  canvas.onpointermove = (pointer) => {
    if (canvas.hasPointerCapture(pointer.pointerId)) drag(pointer);
    const event = eventAt(pointer);
    canvas.title = event ? `${event.tick}  ${event.key}` : "";
  };
  canvas.onwheel = (wheel) => {
    wheel.preventDefault();
    if (wheel.deltaY) place.zoomBy(wheel.deltaY < 0 ? 0.8 : 1.25, toPixel().back(wheel.offsetX));
  };

  function drawLane({ pen, colours }, x, { ticks, needs_game, marks, lost }, top) {
    const span = place.span();
    const pixels = (ends) => ends.map((end) => x(clamp(end, span)));
    // A replay of inputs knows only the states that it marks, so its lane is a thread between them.
    const [y, height] = needs_game ? [top + LANE / 2 - 1, 2] : [top, LANE];
    box(pen, colours.line, pixels(ticks), y, height);
    box(pen, colours.accent, pixels([ticks[0], clamp(state.tick, ticks)]), y, height, needs_game ? 0.4 : 1);
    for (const tick of marks.map(Number).filter((tick) => isInView(tick, span))) {
      if (needs_game) box(pen, colours.accent, [x(tick) - 1.5, x(tick) + 1.5], top, LANE);
      else box(pen, colours.dim, [x(tick) - 0.5, x(tick) + 0.5], top, LANE, marks.length > 200 && !state.zoom ? 0.15 : 1);
    }
    for (const [first, last] of lost.filter(([first, last]) => last >= span[0] && first <= span[1] + 1)) {
      const [left, right] = pixels([first - 0.5, last + 0.5]);
      box(pen, colours.lost, [left, Math.max(right, left + 3)], top - 1, LANE + 2);
      if (right - left > 24) pen.fillText("lost", (left + right) / 2 - 9, canvas.clientHeight - 4);
    }
  }

  function drawEvents({ pen, width, colours }, x) {
    labels = [];
    for (const event of shown) {
      const { key, tick } = event;
      box(pen, colours.changed, [x(tick) - 1, x(tick) + 1], LABELS_END + 1, 8);
      const free = labels.length ? labels.at(-1).right + 10 : 0;
      if (x(tick) < free) continue;
      const label = key.length > 24 ? `${key.slice(0, 23)}…` : key;
      const length = pen.measureText(label).width;
      const left = Math.max(0, Math.min(x(tick) - length / 2, width - length));
      if (left < free) continue;
      pen.fillText(label, left, LABELS_END - 3);
      labels.push({ event, left, right: left + length });
    }
  }

  return function draw() {
    const span = place.span();
    Object.assign(canvas, { ariaValueMin: span[0], ariaValueMax: span[1], ariaValueNow: state.tick });
    const surface = prepare(canvas);
    const { pen, width, height, colours } = surface;
    const x = toPixel();
    shown = events.filter(({ tick }) => isInView(tick, span));
    replays.forEach((file, lane) => drawLane(surface, x, file, TRACK - LANE / 2 + lane * (LANE + 3)));
    drawEvents(surface, x);
    if (parting != null && isInView(Number(parting))) box(pen, colours.different, [x(parting) - 1, x(parting) + 1], LABELS_END + 1, 32);
    if (isInView(state.tick)) dot(pen, x(state.tick), TRACK + ((replays.length - 1) * (LANE + 3)) / 2, 7, colours.accent);
    pen.fillStyle = state.zoom ? colours.accent : colours.dim;
    pen.fillText(state.zoom ? `${span[0]} (zoomed in)` : span[0], MARGIN, height - 4);
    pen.textAlign = "right";
    pen.fillText(span[1], width - MARGIN, height - 4);
  };
}
