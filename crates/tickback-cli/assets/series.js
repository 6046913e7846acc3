// Fetches a number over time. A point is a tick with the number, or with a word for why there is none.
import { ask, extent } from "./shared.js";

const TICKS_PER_CALL = 250;

export const isNumber = ([, value]) => typeof value === "number";
export const isSampled = ({ points, total }) => points.length < total;
const isPresent = (point) => isNumber(point) || point[1] === "not finite";

// The series over `zoom`, or else over the ticks in which the number exists. `report` gets text
// about the progress. Once `isStale`, the result means nothing.
export async function loadSeries(asked, whole, zoom, isStale, report) {
  async function read(ticks) {
    const points = [];
    while (points.length < ticks.length && !isStale()) {
      const batch = ticks.slice(points.length, points.length + TICKS_PER_CALL);
      const values = await ask("series", { ...asked, ticks: batch });
      points.push(...values.map((value, index) => [batch[index], value]));
    }
    return points;
  }

  async function sample(span, seeds = []) {
    const { ticks, total } = await ask("samples", { file: asked.file, from: span[0], to: span[1] });
    return { span, total, points: await read([...new Set([...ticks.map(Number), ...seeds])].sort((a, b) => a - b)) };
  }

  async function scan() {
    for (let skip = 0; !isStale(); ) {
      const { found, done, total } = await ask("scan", { ...asked, skip });
      if (found != null) return [Number(found)];
      if (done === total) break;
      report(`Searching every state for it: ${Math.floor((100 * done) / total)}%`);
      skip = done;
    }
    return [];
  }

  let series = await sample(zoom ?? whole);
  if (zoom) return series;
  // A short life falls between the samples. The tick on show is the likeliest place to meet it.
  let seeds = isSampled(series) ? (await read([asked.tick])).filter(isPresent).map(([tick]) => tick) : [];
  if (isSampled(series) && !seeds.length && !series.points.some(isPresent)) seeds = await scan();

  for (let isNarrowed = false; !isStale(); isNarrowed = true) {
    const present = [...seeds, ...series.points.filter(isPresent).map(([tick]) => tick)];
    if (present.length === 0) break;
    const life = extent(present);
    // What is lost beside its life may belong to it, so the life ends only where it is known to be absent.
    const absent = series.points.filter(([, value]) => value === "absent").map(([tick]) => tick);
    const [before, after] = [absent.findLast((tick) => tick < life[0]), absent.find((tick) => tick > life[1])];
    if (!isSampled(series)) {
      const span = [before == null ? series.span[0] : before + 1, after == null ? series.span[1] : after - 1];
      const points = series.points.filter(([tick]) => span[0] <= tick && tick <= span[1]);
      return { span, points, total: points.length, isNarrowed };
    }
    const span = [before ?? series.span[0], after ?? series.span[1]];
    if (span[1] - span[0] >= (series.span[1] - series.span[0]) / 2) return { ...series, isNarrowed };
    seeds = life;
    series = await sample(span, seeds);
  }
  return series;
}
