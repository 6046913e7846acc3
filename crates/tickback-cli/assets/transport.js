// The buttons and keys that move in time.

const byId = (id) => document.getElementById(id);

export function transport(events, place) {
  const { state, range, go } = place;
  let playback = null;

  function pause() {
    if (!playback) return;
    playback = null;
    byId("play").textContent = "Play";
    place.writeAddress();
  }

  function play() {
    if (state.tick === range[1]) go({ tick: range[0] });
    const own = (playback = { time: performance.now(), owed: 0 });
    byId("play").textContent = "Pause";
    const advance = () => {
      if (own !== playback) return;
      const now = performance.now();
      own.owed += ((now - own.time) / 1000) * byId("speed").value;
      own.time = now;
      if (own.owed >= 1) go({ tick: state.tick + Math.floor(own.owed) });
      own.owed %= 1;
      if (state.tick === range[1]) pause();
      else requestAnimationFrame(advance);
    };
    advance();
  }

  // Whoever asks for a certain moment wants to see it, so play stops there.
  function seek(tick, event = "") {
    go({ tick, event });
    pause();
  }

  const jump = (event) => event && seek(event.tick, event.key);
  const current = () => events.findIndex(({ tick, key }) => tick === state.tick && key === state.event);
  const togglePlay = () => (playback ? pause() : play());
  const zoomAll = () => go({ zoom: "" });
  const actions = {
    ArrowLeft: (press) => seek(state.tick - (press.shiftKey ? 60 : 1)),
    ArrowRight: (press) => seek(state.tick + (press.shiftKey ? 60 : 1)),
    Home: () => seek(range[0]),
    End: () => seek(range[1]),
    "[": () => jump(current() < 0 ? events.findLast(({ tick }) => tick <= state.tick) : events[current() - 1]),
    "]": () => jump(current() < 0 ? events.find(({ tick }) => tick > state.tick) : events[current() + 1]),
    " ": togglePlay,
    "+": () => place.zoomBy(1 / 2),
    "=": () => place.zoomBy(1 / 2),
    "-": () => place.zoomBy(2),
    0: zoomAll,
  };
  const buttons = { back: "ArrowLeft", forward: "ArrowRight", play: " ", "zoom-in": "+", "zoom-out": "-", "zoom-all": "0" };
  for (const [id, key] of Object.entries(buttons)) byId(id).onclick = actions[key];
  addEventListener("keydown", (press) => {
    const isTaken = press.defaultPrevented || press.target.matches(press.key === " " ? "input, select, button" : "input, select");
    // Many keyboards need AltGr or Option for a bracket.
    const isShortcut = press.metaKey || ("[]".includes(press.key) ? press.ctrlKey && !press.altKey : press.ctrlKey || press.altKey);
    if (!Object.hasOwn(actions, press.key) || isTaken || isShortcut) return;
    press.preventDefault();
    actions[press.key](press);
  });
  addEventListener("popstate", pause);

  let isTyping = false;
  Object.assign(byId("tick"), {
    onfocus: pause,
    oninput: () => (isTyping = true),
    onchange({ target }) {
      isTyping = false;
      seek(target.value === "" ? state.tick : target.valueAsNumber);
    },
    onblur: () => (isTyping = false),
  });
  byId("range").textContent = `of ${range[0]}–${range[1]}`;

  const list = byId("events");
  list.hidden = events.length === 0;
  list.append(new Option("Jump to event…"), ...events.map(({ key, tick }) => new Option(`${tick}  ${key}`)));
  list.onchange = () => (list.selectedIndex ? jump(events[list.selectedIndex - 1]) : seek(state.tick));

  function update() {
    if (!isTyping) byId("tick").value = state.tick;
    // Setting it, even to what it is, would disturb an open menu.
    if (list.selectedIndex !== current() + 1) list.selectedIndex = current() + 1;
  }
  return { update, seek, jump };
}
