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
  const context = { file, place, root, part, here, select };
  root.querySelector("h1").textContent = root.ariaLabel = file.name;
  part("resources").onclick = () => select("");

  const [changed, different] = part("legend").children;
  changed.hidden = !file.is_replay;
  different.hidden = files.length < 2;

  function describe({ error, hash, tick, entry, is_exact, knows_changes, is_compared }, asked) {
    const moment = tick == null ? "" : `tick ${tick}${entry == null ? "" : `, after entry ${entry}`} · `;
    setText(part("status"), error ? "" : `${moment}hash ${hash}`);
    const ticksOfSaves = new Set(files.map((file) => file.ticks?.[0]));
    const notes = [
      ...file.notes,
      error && `No state can be shown: ${error}.`,
      !error && !is_exact && `Showing tick ${tick}, the last stored state before ${asked.event ? "this event" : `tick ${asked.tick}`}.`,
      is_compared && files.every((file) => !file.is_replay) && ticksOfSaves.size > 1 && "The two saves are not of the same tick.",
    ];
    setText(part("note"), notes.filter(Boolean).join(" "));
    setText(changed, knows_changes ? "changed this tick" : "changes unknown");
    setText(different, is_compared ? "differs" : "not compared");
    different.title = is_compared ? "" : "The other file has no state of this moment.";
    changed.classList.toggle("unknown", !knows_changes);
    different.classList.toggle("unknown", !is_compared);
  }

  const followCheck = latest(async () => {
    const { percent, lost, notice } = await ask("check", { file: file.index });
    part("damage").classList.toggle("pending", !lost);
    setText(part("damage"), lost ? (notice ?? "") : `Not yet checked for damage: ${percent}%`);
    if (!lost) return setTimeout(followCheck, CHECK_DELAY_MS);
    file.lost = lost.map((span) => span.map(Number));
    place.go({});
  });
  followCheck();

  const cards = [entityList(context, describe), fieldList(context), plot(context, shared), chart(context, shared)];
  return () => cards.forEach((update) => update());
}
