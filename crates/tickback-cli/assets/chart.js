// One number over time.
import { axes, box, dot, message, prepare } from "./canvas.js";
import { isNumber, isSampled, loadSeries } from "./series.js";
import { clamp, counted, extent, latest, setText } from "./shared.js";

const DRAG_PIXELS = 6;

// What the points are, and what they are not.
function coverage(series, file) {
  const { points, total, span, isNarrowed } = series;
  const among = (word) => points.filter(([, value]) => value === word).length;
  const unit = file.needs_game ? "stored state" : "tick";
  const all = `${counted(total)} ${unit}${total === 1 ? "" : "s"}`;
  const sentences = [
    isSampled(series) ? `A sample: ${counted(points.length)} of ${all}` : all,
    `from ${span[0]} to ${span[1]}.`,
    file.needs_game && "Unknown in between.",
    ...["absent", "not finite", "lost", "unknown"].map((word) => among(word) && `${counted(among(word))} ${word}.`),
    isNarrowed && "Absent in a sample of the other ticks.",
  ];
  return sentences.filter(Boolean).join(" ");
}

// All `charts` are drawn to one scale. Returns `update`.
export function chart({ file, place, part, here }, { charts }) {
  const { state } = place;
  const canvas = part("chart");
  const own = { series: null, draw };
  let [remark, charted, x, brush] = ["", null, null, null];
  charts.add(own);

  function draw() {
    const surface = prepare(canvas);
    x = null;
    if (!own.series?.points.some(isNumber)) return message(surface, (canvas.ariaLabel = remark));
    const all = [...charts].map(({ series }) => series).filter((series) => series?.points.some(isNumber));
    const span = extent(all.flatMap((series) => series.span));
    const [toX, y] = axes(surface, span, extent(all.flatMap(({ points }) => points.filter(isNumber).map(([, value]) => value))));
    x = Object.assign(toX, { span });
    const { pen, height, colours } = surface;
    const band = (colour, [left, right], alpha) => box(pen, colour, [left - 0.5, right + 0.5], 8, height - 26, alpha);
    const lost = file.lost.filter(([first, last]) => last >= span[0] && first <= span[1]);
    for (const ticks of lost) band(colours.lost, ticks.map((tick) => x(clamp(tick, span))), 0.25);
    if (brush) band(colours.accent, extent(brush), 0.2);
    if (clamp(state.tick, span) === state.tick) band(colours.dim, [x(state.tick), x(state.tick)], 1);

    // A solid line claims to know every tick. Between samples it is faint, and between stored states there is none.
    const { points } = own.series;
    Object.assign(pen, { strokeStyle: colours.accent, lineWidth: 1.5, globalAlpha: isSampled(own.series) ? 0.3 : 1 });
    pen.beginPath();
    points.forEach((point, index) => {
      const last = points[index - 1];
      const goesOn = last && isNumber(last) && !lost.some(([first]) => last[0] < first && first < point[0]);
      if (isNumber(point)) pen[goesOn ? "lineTo" : "moveTo"](x(point[0]), y(point[1]));
    });
    if (!file.needs_game) pen.stroke();
    pen.globalAlpha = 1;
    const radius = points.length < 40 ? 2.5 : isSampled(own.series) || file.needs_game ? 1.3 : 0.8;
    for (const [tick, value] of points.filter(isNumber)) dot(pen, x(tick), y(value), radius, colours.accent);
  }
  new ResizeObserver(draw).observe(canvas);

  function show(series, text) {
    [own.series, remark] = [series, text];
    setText(part("coverage"), series ? coverage(series, file) : "");
    if (series) canvas.dataset.samples = series.points.filter(isNumber).length;
    else delete canvas.dataset.samples;
    charts.forEach((each) => each.draw());
  }

  const load = latest(async (isStale) => {
    const asked = here({ path: state.chart });
    const hasTicks = file.is_replay && file.ticks;
    setText(part("charted"), hasTicks ? asked.path : "");
    if (!hasTicks || !asked.path) return show(null, hasTicks ? "Click a number to chart it." : "This file has no span of ticks.");
    show(null, "Reading…");
    const series = await loadSeries(asked, file.ticks, state.zoom ? place.span() : null, isStale, (text) => show(null, text));
    if (!isStale()) show(series, isSampled(series) && state.zoom ? "No sample here has this number." : "No stored state here has this number.");
  });

  const tickAt = (pixel) => clamp(Math.round(x.back(pixel)), x.span);
  canvas.onpointerdown = ({ pointerId, offsetX }) => {
    canvas.setPointerCapture(pointerId);
    brush = [offsetX, offsetX];
  };
  canvas.onpointermove = ({ offsetX }) => {
    if (!brush) return;
    brush[1] = offsetX;
    draw();
  };
  canvas.onpointerup = () => {
    const [left, right] = extent(brush ?? []);
    brush = null;
    if (!x || left > right) return;
    if (right - left < DRAG_PIXELS) place.go({ tick: tickAt(left) });
    else place.zoomTo([left, right].map(tickAt));
  };
  canvas.onpointercancel = () => (brush = null);

  return function update() {
    const wanted = JSON.stringify([state.entity, state.chart, state.zoom]);
    if (charted !== wanted) load();
    charted = wanted;
    draw();
  };
}
