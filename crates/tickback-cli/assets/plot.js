// The entities on two axes of a vector.
import { axes, dot, message, prepare } from "./canvas.js";
import { ask, counted, extent, latest, setText } from "./shared.js";

const AXES = "xyzw";
const PICK_PIXELS = 12;

// The `bounds` of a vector are those of every pane, and only grow, so that the view holds still
// during play. Returns `update`.
export function plot({ place, part, here, select }, { plots, bounds }) {
  const { state } = place;
  const canvas = part("plot");
  let shown = { points: [], remark: "" };

  function draw() {
    const { points, of, remark } = shown;
    const surface = prepare(canvas);
    canvas.onclick = null;
    if (points.length === 0) return message(surface, (canvas.ariaLabel = remark));
    const [x, y] = axes(surface, ...bounds.get(of));
    const { pen, colours } = surface;
    const radius = points.length > 2000 ? 0.7 : 2.5;
    for (const [, a, b] of points) dot(pen, x(a), y(b), radius, colours.dim);
    const own = points.find(([id]) => id === state.entity);
    if (own) dot(pen, x(own[1]), y(own[2]), 5, colours.accent);
    canvas.onclick = ({ offsetX, offsetY }) => {
      const distance = ([, a, b]) => Math.hypot(x(a) - offsetX, y(b) - offsetY);
      const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
      if (distance(nearest) < PICK_PIXELS) select(nearest[0]);
    };
  }
  plots.add(draw);
  new ResizeObserver(draw).observe(canvas);
  part("vector").onchange = ({ target }) => place.go({ plot: target.value });
  part("axes").onchange = ({ target }) => place.go({ axes: target.value });

  return latest(async () => {
    const { path, choices = [], points = [], step, error } = await ask("plot", here({ path: state.plot }));
    const size = choices.find(([choice]) => choice === path)?.[1] ?? 2;
    const pairs = choices.length ? ["xy", "xz", "yz"].filter((pair) => AXES.indexOf(pair[1]) < size) : [];
    const pair = pairs.includes(state.axes) ? state.axes : "xy";
    fillSelect(part("vector"), [...new Set(choices.map(([choice]) => choice))], state.plot || path);
    fillSelect(part("axes"), pairs, pair);

    const placed = points.map(([id, vector]) => [id, ...[...pair].map((axis) => vector[AXES.indexOf(axis)])]);
    const finite = placed.filter(([, a, b]) => a != null && b != null);
    const leftOut = placed.length - finite.length;
    const remarks = [step > 1 && `A sample: 1 in ${step} entities.`, leftOut && `Left out, as not finite: ${counted(leftOut)}.`];
    setText(part("sampled"), remarks.filter(Boolean).join(" "));
    shown = { points: finite, of: `${path} ${pair}`, remark: error ? "This state is unknown." : "No entity here has such a vector." };
    const known = bounds.get(shown.of) ?? [[], []];
    if (finite.length) bounds.set(shown.of, known.map((ends, axis) => extent([...ends, ...finite.map((point) => point[axis + 1])])));
    plots.forEach((redraw) => redraw());
    canvas.dataset.points = finite.length;
  });
}

// Leaves an unchanged list alone, so that an open menu stays open during play.
function fillSelect(select, values, chosen) {
  if ([...select.options].map((option) => option.value).join("\n") !== values.join("\n")) {
    select.replaceChildren(...values.map((value) => new Option(value, value)));
  }
  if (select.value !== chosen) select.value = chosen;
  select.hidden = values.length === 0;
}
