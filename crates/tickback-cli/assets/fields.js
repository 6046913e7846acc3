// The fields of the selected entity, or of the resources.
import { ask, element, keepChildren, latest, setText } from "./shared.js";

// Returns `update`.
export function fieldList({ file, files, place, root, part, here, select }) {
  const { state } = place;
  const [list, remark] = part("fields").children;
  const [changed, different] = part("legend").children;
  changed.hidden = !file.is_replay;
  different.hidden = files.length < 2;

  function showVerdict(node, verdict, [yes, no, unknown]) {
    setText(node, verdict == null ? unknown : verdict ? yes : no);
    node.classList.toggle("quiet", !verdict);
  }

  function createRow(key) {
    const [kind, path] = JSON.parse(key);
    const name = element(kind === "number" ? "button" : "span", "path", path);
    const value = element(kind === "reference" ? "a" : "span", "value");
    const row = element("div", `field ${kind}`, name, value, element("small", "changed"), element("small", "different"));
    row.dataset.path = path;
    const toChart = () => state.chart === path || place.go({ chart: path }, { isStep: true });
    // The press, since rows may shift during play, and the click, which is also what a key gives.
    if (kind === "number") Object.assign(row, { onpointerdown: toChart, onclick: toChart });
    if (kind === "reference") {
      value.onclick = (click) => {
        if (click.ctrlKey || click.metaKey || click.shiftKey) return;
        click.preventDefault();
        select(value.dataset.entity);
        // The link is about to go, and the keyboard must not be left with nothing.
        part("scroller").focus({ preventScroll: true });
      };
    }
    if (kind === "long") {
      const input = Object.assign(element("input", ""), { type: "number", min: 0, onchange: () => place.go({ open: path, item: input.value }) });
      row.append(element("label", "", element("span", ""), " Go to item ", input));
    }
    return row;
  }

  function fillRow(row, { path, text, was, other, target, is_dangling, shown }) {
    const [, value, before, beside, items] = row.children;
    setText(value, is_dangling ? `${text} (no such entity here)` : text);
    value.classList.toggle("dangling", is_dangling);
    if (value.matches("a")) Object.assign(value, { href: place.address({ entity: target }) }).dataset.entity = target;
    for (const [small, label, then] of [[before, "was", was], [beside, "other:", other]]) {
      small.hidden = !row.classList.toggle(small.className, then != null);
      setText(small, then == null ? "" : `${label} ${then}`);
    }
    if (shown) setText(items.firstChild, shown);
    row.classList.toggle("selected", path === state.chart);
  }

  const kindOf = (field) => (field.shown ? "long" : field.target && !field.is_dangling ? "reference" : field.is_number ? "number" : "plain");

  return latest(async () => {
    const asked = here({ chart: state.chart, open: state.open, item: state.item });
    const { fields = [], error, is_changed, is_different, remark: text = "" } = await ask("fields", asked);
    showVerdict(changed, is_changed, ["changed this tick", "unchanged", "changes unknown"]);
    showVerdict(different, is_different, ["differs", "same in both", "not compared"]);
    setText(part("subject"), asked.entity ? `#${asked.entity}` : "Resources");
    const keys = fields.map((field) => JSON.stringify([kindOf(field), field.path]));
    keepChildren(list, keys, createRow).forEach((row, index) => fillRow(row, fields[index]));
    setText(remark, error ? "This state is unknown." : text);
    root.dataset.tick = asked.tick;
  });
}
