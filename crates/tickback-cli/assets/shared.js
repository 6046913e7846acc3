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

export const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);
export const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
export const counted = (number) => number.toLocaleString("en");

// Leaves equal text alone, so that a selection in it survives play.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Makes the children of `parent` those of `keys`. A node that stays is never moved, so it keeps the
// focus, and a click that began on it, while the ticks go by.
export function keepChildren(parent, keys, create) {
  const wanted = new Set(keys);
  for (const child of [...parent.children]) if (!wanted.has(child.key)) child.remove();
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  let next = parent.firstElementChild;
  return keys.map((key) => {
    const node = old.get(key) ?? Object.assign(create(key), { key });
    old.delete(key);
    if (node === next) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
    return node;
  });
}
