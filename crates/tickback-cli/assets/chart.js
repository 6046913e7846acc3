import { dot, prepare, scale } from "./shared.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [54, 14, 14, 24];
const PICK_PIXELS = 12;

const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
const brief = (value) => (Number.isInteger(value) && Math.abs(value) < 1e7 ? `${value}` : `${Number(value.toPrecision(4))}`);

function message({ pen, width, height, colours }, text) {
  pen.fillStyle = colours.dim;
  pen.textAlign = "center";
  pen.fillText(text, width / 2, height / 2);
}

// Draws the frame with the ends of both domains, and returns their scales.
function axes({ pen, width, height, colours }, xs, ys) {
  const [x, y] = [scale(xs, [LEFT, width - RIGHT]), scale(ys, [height - BOTTOM, TOP])];
  pen.strokeStyle = colours.line;
  pen.strokeRect(LEFT - 6.5, TOP - 6.5, width - LEFT - RIGHT + 13, height - TOP - BOTTOM + 13);
  pen.fillStyle = colours.dim;
  pen.textAlign = "right";
  for (const value of ys) pen.fillText(brief(value), LEFT - 10, y(value) + 4, LEFT - 12);
  pen.fillText(brief(xs[1]), width - RIGHT + 6, height - 5);
  pen.textAlign = "left";
  pen.fillText(brief(xs[0]), LEFT - 6, height - 5);
  return [x, y];
}

// Plots entities on two axes of a vector. `bounds` only grows, so that the view holds still during play.
export function drawPlot(canvas, points, [a, b], bounds, selected, select) {
  const surface = prepare(canvas);
  const shown = points.filter(([, vector]) => vector[a] != null && vector[b] != null);
  canvas.onclick = null;
  if (shown.length === 0) return message(surface, "No entity has a vector of two to four numbers here.");
  bounds.xs = extent([...(bounds.xs ?? []), ...extent(shown.map(([, vector]) => vector[a]))]);
  bounds.ys = extent([...(bounds.ys ?? []), ...extent(shown.map(([, vector]) => vector[b]))]);
  const [x, y] = axes(surface, bounds.xs, bounds.ys);
  const { pen, colours } = surface;
  const radius = shown.length > 2000 ? 0.7 : 2.5;
  for (const [, vector] of shown) dot(pen, x(vector[a]), y(vector[b]), radius, colours.dim);
  const own = shown.find(([id]) => id === selected)?.[1];
  if (own) dot(pen, x(own[a]), y(own[b]), 5, colours.accent);
  canvas.onclick = ({ offsetX, offsetY }) => {
    const distance = ([, vector]) => Math.hypot(x(vector[a]) - offsetX, y(vector[b]) - offsetY);
    const nearest = shown.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    if (distance(nearest) < PICK_PIXELS) select(nearest[0]);
  };
}

// Charts `[tick, value]` samples. The line breaks where a value is missing.
export function drawChart(canvas, samples, range, tick, seek) {
  const surface = prepare(canvas);
  canvas.onclick = null;
  if (!samples) return message(surface, range ? "Click a number to chart it." : "A save has only one tick.");
  const known = samples.filter(([, value]) => value != null);
  if (known.length === 0) return message(surface, "No stored state has this number.");
  const [x, y] = axes(surface, range, extent(known.map(([, value]) => value)));
  const { pen, height, colours } = surface;
  pen.strokeStyle = colours.accent;
  pen.lineWidth = 1.5;
  pen.beginPath();
  samples.forEach(([at, value], index) => {
    if (value != null) pen[samples[index - 1]?.[1] == null ? "moveTo" : "lineTo"](x(at), y(value));
  });
  pen.stroke();
  for (const [at, value] of known) dot(pen, x(at), y(value), 1, colours.accent);
  pen.fillStyle = colours.dim;
  pen.fillRect(x(tick) - 0.5, TOP - 6, 1, height - TOP - BOTTOM + 12);
  canvas.onclick = ({ offsetX }) => seek(Math.round(x.back(offsetX)));
}
