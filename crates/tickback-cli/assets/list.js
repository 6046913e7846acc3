// The entities that a search finds. Only the rows in view are ever fetched or built.
import { ask, clamp, counted, element, keepChildren, latest, setText } from "./shared.js";

const ROW_PIXELS = 22;
// Browsers cap an element's height, so past this the scrollbar moves more than a row per row.
const MAX_EXTENT_PIXELS = 8e6;

// `describe` gets what each answer says about the state. Returns `update`.
export function entityList({ file, place, part, here, select }, describe) {
  const { state } = place;
  const scroller = part("scroller");
  const limit = () => Math.max(1, Math.floor(scroller.clientHeight / ROW_PIXELS));
  const lastOffset = () => Math.max(0, found - limit());
  const pixelsPerRow = () => (scroller.scrollHeight - scroller.clientHeight) / (lastOffset() || 1) || 1;
  const offset = () => clamp(Math.round(scroller.scrollTop / pixelsPerRow()), [0, lastOffset()]);
  let [found, followed, owedMove] = [0, null, null];

  // Keys that come faster than answers add up, so none is lost.
  async function moveSelection() {
    const { selected, found } = await ask("entities", here({ search: state.search }));
    const target = clamp((selected ?? offset() - 1) + owedMove, [0, Math.max(0, found - 1)]);
    owedMove = null;
    const { rows } = await ask("entities", here({ search: state.search, offset: target, limit: 1 }));
    if (rows?.length) place.go({ entity: rows[0].id });
  }

  const update = latest(async () => {
    if (owedMove != null) await moveSelection();
    const asked = here({ search: state.search, offset: offset(), limit: limit() });
    const answer = await ask("entities", asked);
    const { error, total, selected, rows = [] } = answer;
    describe(answer, asked);
    setText(part("count"), answer.found == null ? "unknown" : answer.found === total ? counted(total) : `${counted(answer.found)} of ${counted(total)}`);
    setText(part("remark"), answer.remark ?? "");
    found = error ? 0 : (answer.found ?? 0);
    part("extent").style.height = `${Math.min(found * ROW_PIXELS, MAX_EXTENT_PIXELS)}px`;

    // Once for each selection, so that the user can scroll away from it.
    const selection = `${asked.entity} ${asked.search}`;
    if (followed !== selection && selected != null) {
      const wanted = clamp(offset(), [selected - limit() + 1, selected]);
      if (wanted !== offset()) scroller.scrollTop = wanted * pixelsPerRow();
    }
    followed = selected == null ? null : selection;
    if (offset() !== asked.offset || limit() !== asked.limit) update();

    keepChildren(part("rows"), rows.map(({ id }) => id), createRow).forEach((row, index) => fillRow(row, rows[index]));
    scroller.setAttribute("aria-activedescendant", `row-${file.index}-${asked.entity}`);
  });

  function createRow(id) {
    const row = element("div", "row", element("b", "", `#${id}`), element("span", "components"), element("span", ""));
    // Not a click: during play the rows may shift before the button comes up.
    return Object.assign(row, { id: `row-${file.index}-${id}`, role: "option", onpointerdown: () => select(id) });
  }

  function fillRow(row, { id, components, summary, is_changed, is_different }) {
    setText(row.children[1], components);
    setText(row.children[2], summary);
    row.classList.toggle("changed", is_changed);
    row.classList.toggle("different", is_different);
    row.ariaSelected = row.classList.toggle("selected", id === state.entity);
  }

  scroller.onscroll = update;
  new ResizeObserver(update).observe(scroller);
  scroller.onkeydown = (press) => {
    const move = { ArrowUp: -1, ArrowDown: 1, PageUp: -limit(), PageDown: limit(), Home: -found - 1, End: found + 1 }[press.key];
    if (!move) return;
    press.preventDefault();
    owedMove += move;
    update();
  };
  return update;
}
