// One file: what is known of its state, and the four cards that show it.
import { chart } from "./chart.js";
import { fieldList } from "./fields.js";
import { entityList } from "./list.js";
import { plot } from "./plot.js";
import { ask, latest, setText } from "./shared.js";

const CHECK_DELAY_MS = 300;

// Returns `update`.
export function pane(file, files, place, shared) {
  const { state } = place;
  const root = document.getElementById("pane").content.firstElementChild.cloneNode(true);
  document.querySelector("main").append(root);
  const part = (name) => root.querySelector(`.${name}`);
  const here = (more) => ({ file: file.index, tick: state.tick, event: state.event, entity: state.entity, ...more });
  const select = (entity) => place.go({ entity }, { isStep: true });
  const context = { file, files, place, root, part, here, select };
  root.querySelector("h1").textContent = root.ariaLabel = file.name;
  part("resources").onclick = () => select("");

  function describe({ error, hash, tick, entry, is_exact, is_compared }, asked) {
    const moment = tick == null ? "" : `tick ${tick}${entry == null ? "" : `, after entry ${entry}`} · `;
    setText(part("status"), error ? "" : `${moment}hash ${hash}`);
    const ticksOfSaves = new Set(files.map((file) => file.ticks?.[0]));
    const notes = [
      ...file.notes,
      error && `No state can be shown: ${error}.`,
      !error && !is_exact && `Showing tick ${tick}, the last stored state before ${asked.event ? "this event" : `tick ${asked.tick}`}.`,
      asked.event && file.is_replay && !file.events.some((event) => event.key === asked.event && Number(event.tick) === asked.tick) && "This file has no such event in this tick.",
      is_compared && files.every((file) => !file.is_replay) && ticksOfSaves.size > 1 && "The two saves are not of the same tick.",
    ];
    setText(part("note"), notes.filter(Boolean).join(" "));
  }

  const followCheck = latest(async () => {
    const { percent, lost, notice } = await ask("check", { file: file.index });
    setText(part("checking"), lost ? "" : `checking for damage: ${percent}%`);
    setText(part("damage"), notice ?? "");
    if (!lost) return setTimeout(followCheck, CHECK_DELAY_MS);
    file.lost = lost.map((span) => span.map(Number));
    place.go({});
  });
  followCheck();

  const cards = [entityList(context, describe), fieldList(context), plot(context, shared), chart(context, shared)];
  return () => cards.forEach((update) => update());
}
