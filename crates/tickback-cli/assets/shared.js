// Text from a file only ever becomes a text node, through `element` or `textContent`.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export async function ask(route, parameters = {}) {
  const response = await fetch(`/api/${route}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(`${response.status} ${response.statusText}`);
  return response.json();
}

// Runs `work` one call at a time. Calls made meanwhile fold into one more, so a drag never queues up.
export function latest(work) {
  let isRunning = false;
  let isStale = false;
  return async () => {
    isStale = true;
    if (isRunning) return;
    isRunning = true;
    const failure = document.getElementById("failure");
    try {
      while (isStale) {
        isStale = false;
        await work(() => isStale);
      }
      failure.hidden = true;
    } catch (error) {
      failure.textContent = `Is tickback view still running? ${error.message}`;
      failure.hidden = false;
    }
    isRunning = false;
  };
}

// Clears a canvas at the screen's resolution, and gives its size in CSS pixels and the page's colours.
export function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const colours = {};
  for (const name of ["dim", "line", "accent", "changed", "different"]) {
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
