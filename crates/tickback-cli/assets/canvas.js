// Drawing that the bar, the plots and the charts share.

const [LEFT, RIGHT, TOP, BOTTOM] = [58, 14, 14, 24];

// Clears a canvas at the screen's resolution, and gives its size in CSS pixels and the page's colours.
export function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const colours = {};
  for (const name of ["dim", "line", "accent", "changed", "different", "lost"]) {
    canvas.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(canvas).color;
  }
  return { pen, width, height, colours };
}

// A linear map from the domain to the range, with `back` for its inverse.
export function scale([low, high], [from, to]) {
  const map = (value) => (high === low ? (from + to) / 2 : from + ((value - low) / (high - low)) * (to - from));
  map.back = (pixel) => low + ((pixel - from) / (to - from)) * (high - low);
  return map;
}

export function dot(pen, x, y, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

export function box(pen, colour, [left, right], top, height, alpha = 1) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: alpha });
  pen.fillRect(left, top, right - left, height);
  pen.globalAlpha = 1;
}

export function message({ pen, width, height, colours }, text) {
  pen.fillStyle = colours.dim;
  pen.textAlign = "center";
  pen.fillText(text, width / 2, height / 2, width - 16);
}

// As few digits as tell the ends of a domain apart.
function labels(ends) {
  const round = (digits) => ends.map((end) => (Number.isInteger(end) && Math.abs(end) < 1e7 ? end : Number(end.toPrecision(digits))));
  return [4, 7, 10].map(round).find(([low, high]) => low !== high || ends[0] === ends[1]) ?? ends;
}

// Draws the frame with the ends of both domains, and returns their scales.
export function axes({ pen, width, height, colours }, xs, ys) {
  const [x, y] = [scale(xs, [LEFT, width - RIGHT]), scale(ys, [height - BOTTOM, TOP])];
  const [[left, right], [bottom, top]] = [xs, ys].map(labels);
  pen.strokeStyle = colours.line;
  pen.strokeRect(LEFT - 6.5, TOP - 6.5, width - LEFT - RIGHT + 13, height - TOP - BOTTOM + 13);
  pen.fillStyle = colours.dim;
  pen.textAlign = "right";
  pen.fillText(bottom, LEFT - 10, y(ys[0]) + 4, LEFT - 12);
  if (top !== bottom) pen.fillText(top, LEFT - 10, y(ys[1]) + 4, LEFT - 12);
  pen.fillText(right, width - RIGHT + 6, height - 5);
  pen.textAlign = "left";
  pen.fillText(left, LEFT - 6, height - 5);
  pen.canvas.ariaLabel = `${left} to ${right} across, ${bottom} to ${top} up`;
  return [x, y];
}
