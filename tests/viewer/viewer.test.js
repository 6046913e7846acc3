// Drives the viewer in headless Chromium. `.ci/viewer` runs it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { SAMPLES, addressOf, barPixel, command, drag, field, goTo, run, says, selectEntity, shoot, shown, value, view } from "./harness.js";

test("dragging the time bar shows that tick's values, and the address keeps them", async (context) => {
  const { page } = await view(context, "host.replay");
  const tick = await drag(page, 0.5);
  assert.ok(Math.abs(tick - 300) <= 1);
  assert.equal(await field(page, "clock.ticks").locator(".value").textContent(), `${tick}`);

  await selectEntity(page, 2);
  const { position, wolf } = run("dump", "host.replay", "--tick", `${tick}`, "--entity", "2").entities[0].components;
  assert.equal(Number(await field(page, "position.x").locator(".value").textContent()), position.x);
  assert.equal(await page.locator('.field.changed[data-path="wolf.stamina"]').count(), 1);
  assert.equal(await page.locator('.field.changed[data-path="wolf.name"]').count(), 0);
  await field(page, "wolf.stamina").click();
  await page.waitForFunction(() => document.querySelector(".chart").dataset.samples > 200);
  assert.ok((await page.getAttribute(".plot", "data-points")) > 20);
  await shoot(page, "one");

  await page.waitForURL(new RegExp(`tick=${tick}&entity=2&`));
  await page.reload();
  await shown(page, tick);
  await field(page, "wolf.prey").locator("a").click();
  await field(page, "sheep.wool").waitFor();
  assert.equal(await page.textContent(".subject"), `#${wolf.prey.$entity}`);
});

test("keys step, events jump, and play runs to the end", async (context) => {
  const { page } = await view(context, "host.replay");
  const { events } = run("info", "--json", "host.replay");
  for (const [key, tick] of [["]", events[2].tick], ["End", 600], ["Shift+ArrowLeft", 540], ["ArrowRight", 541]]) {
    await page.keyboard.press(key);
    await shown(page, tick);
  }
  await page.keyboard.press(" ");
  await shown(page, 600);
  await page.selectOption("#events", { index: 4 });
  await shown(page, events[3].tick);
});

test("a hostile string is only ever text", async (context) => {
  const { page } = await view(context, "host.replay");
  await selectEntity(page, 3);
  const text = await field(page, "wolf.name").locator(".value").textContent();
  assert.equal(text, String.raw`"<img src=x onerror=alert(1)>\u{1b}[2J\u{9b}0m\u{202e}"`);
  assert.equal(await page.locator("img").count(), 0);
});

test("two files open side by side at their first divergence", async (context) => {
  const { page } = await view(context, "host.replay", "client.replay");
  await page.waitForFunction(() => document.querySelectorAll('.pane[data-tick="250"]').length === 2);
  const values = await page.locator('.field.different[data-path="wolf.stamina"] .value').allTextContents();
  assert.equal(values[0] - values[1], 0.25);
  assert.match(await page.textContent("#parting"), /tick 250: entity 2: wolf.stamina/);
  await page.waitForFunction(() => [...document.querySelectorAll(".chart")].every((chart) => chart.dataset.samples > 200));
  await shoot(page, "two");
});

test("a replay of inputs shows its checkpoints and says why", async (context) => {
  const { page } = await view(context, "inputs.replay");
  await drag(page, 0.4);
  await page.getByText(/only the game can compute.*Showing tick 200/).waitFor();
});

// A copy of host.replay with its middle overwritten. Returns the ticks that are lost.
function damage(name) {
  const bytes = readFileSync(`${SAMPLES}/host.replay`);
  writeFileSync(`${SAMPLES}/${name}`, bytes.fill(0xee, bytes.length >> 1, (bytes.length >> 1) + 1500));
  const [{ first_tick, last_tick }] = run("verify", "--json", name).lost;
  return [first_tick, last_tick];
}

async function isDrawnAsLost(page, tick) {
  return page.locator("#timebar").evaluate((canvas, x) => {
    const drawn = canvas.getContext("2d").getImageData(x, 30, 1, 1).data;
    canvas.style.color = "var(--lost)";
    return getComputedStyle(canvas).color === `rgb(${drawn.slice(0, 3).join(", ")})`;
  }, await barPixel(page, tick));
}

test("damage gets a notice, and its ticks are marked on the bar, in the chart and when shown", async (context) => {
  const [first, last] = damage("damaged.replay");
  rmSync(`${SAMPLES}/mended.replay`, { force: true });
  command("recover", "damaged.replay", "mended.replay");
  for (const [name, notice] of [["damaged.replay", "This file is damaged: at byte"], ["mended.replay", /^Ticks/]]) {
    const { page } = await view(context, name);
    await says(page, ".damage", notice);
    await says(page, ".damage", `Ticks ${first} to ${last} are lost.`);
    assert.deepEqual(await Promise.all([first - 2, first + 1, last - 1, last + 2].map((tick) => isDrawnAsLost(page, tick))), [false, true, true, false]);
    await goTo(page, `tick=${first + 5}&entity=2&chart=wolf.stamina`);
    await says(page, ".note", "No state can be shown");
    await says(page, ".count", "unknown");
    await says(page, ".coverage", `${last - first + 1} lost`);
    await page.waitForSelector('.plot[aria-label="This state is unknown."]');
    await shoot(page, name.replace(".replay", ""));
  }
});

test("a replay that was cut short says so, and a sound one says nothing", async (context) => {
  const bytes = readFileSync(`${SAMPLES}/host.replay`);
  writeFileSync(`${SAMPLES}/cut.replay`, bytes.subarray(0, bytes.length >> 1));
  const { page } = await view(context, "cut.replay", "host.replay");
  await says(page, ".pane:first-child .damage", "cut short");
  await page.waitForSelector(".pane:last-child .checking:empty", { state: "attached" });
  assert.equal(await page.textContent(".pane:last-child .damage"), "");
});

test("a replay of inputs charts only its stored states, and does not claim to know what changed", async (context) => {
  const { page } = await view(context, "inputs.replay");
  await goTo(page, "tick=200&entity=2&chart=wolf.stamina&search=is:changed");
  await says(page, ".coverage", "7 stored states from 0 to 600. Unknown in between.");
  assert.equal(await page.getAttribute(".chart", "data-samples"), "7");
  await says(page, ".remark", "What changed is unknown");
  assert.equal(await page.textContent(".count"), "unknown");
  await says(page, ".legend", "changes unknown");
});

test("only states of one tick are compared", async (context) => {
  const { page } = await view(context, "host.replay", "inputs.replay");
  await says(page, "#parting", "no differences in the 7 states and hashes that both store");
  for (const [tick, legend] of [[250, "not compared"], [300, "same in both"]]) {
    await goTo(page, `tick=${tick}&entity=2&chart=wolf.stamina`);
    for (const pane of ["first", "last"]) {
      await says(page, `.pane:${pane}-child[data-tick="${tick}"] .legend`, legend);
    }
    assert.equal(await page.locator(".row.different, .field.different").count(), 0);
    await says(page, ".coverage", "7 stored states");
    await shoot(page, `mixed-${tick}`);
  }
  const beside = (await view(context, "town.replay", "town.save")).page;
  await goTo(beside, "tick=5&search=is:different");
  await says(beside, ".remark", "What differs is unknown");
});

test("a short life in a long replay is charted whole, from within it and from afar", async (context) => {
  const { page } = await view(context, "town.replay");
  for (const tick of [3003, 10]) {
    await goTo(page, `tick=${tick}`);
    await page.waitForSelector(".chart:not([data-samples])");
    await goTo(page, `tick=${tick}&entity=3&chart=spark.heat`);
    await says(page, ".coverage", "5 ticks from 3001 to 3005.");
    assert.equal(await page.getAttribute(".chart", "aria-label"), "3001 to 3005 across, -50 to -10 up");
  }
});

test("the chart and the bar zoom together", async (context) => {
  const { page } = await view(context, "town.replay");
  const span = () => page.locator("#timebar").evaluate((bar) => [bar.ariaValueMin, bar.ariaValueMax].map(Number));
  await field(page, "land.rain").click();
  await says(page, ".coverage", /^A sample: \d+ of 6,001 ticks/);
  const { x, y, width, height } = await page.locator(".chart").boundingBox();
  await page.mouse.move(x + width * 0.5, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.53, y + height / 2, { steps: 3 });
  await page.mouse.up();
  const [from, to] = await span();
  assert.ok(from > 2000 && to - from < 300);
  await says(page, ".coverage", new RegExp(`^${to - from + 1} ticks from ${from} to ${to}`));
  assert.ok(Math.abs((await drag(page, 0.5)) - (from + to) / 2) <= 1);
  await shoot(page, "zoomed");

  await page.keyboard.press("End");
  assert.deepEqual(await span(), [6000 - (to - from), 6000]);
  await page.keyboard.press("0");
  await page.keyboard.press("+");
  assert.deepEqual(await span(), [3000, 6000]);
  await page.hover("#timebar");
  await page.mouse.wheel(0, -100);
  await page.waitForFunction(() => Number(document.getElementById("timebar").ariaValueMin) > 3000);
});

test("an event in the middle of a tick shows the state after its entry", async (context) => {
  const { page } = await view(context, "town.replay");
  for (const [key, rain] of [["]", "401"], ["]", "402"], ["[", "401"], ["ArrowRight", "411"], ["ArrowLeft", "403"], ["[", "402"]]) {
    await page.keyboard.press(key);
    await value(page, "land.rain", rain);
  }
  await page.waitForURL(/event=noon/);
  await page.reload();
  await value(page, "land.rain", "402");
  await says(page, ".status", "tick 40, after entry 2");
});

test("a click picks the nearest mark, and the events of one tick in turn", async (context) => {
  const { page } = await view(context, "town.replay");
  for (const [tick, rain] of [[2012, "20121"], [2000, "20001"], [40, "401"], [40, "402"]]) {
    await page.click("#timebar", { position: { x: await barPixel(page, tick), y: 20 } });
    await value(page, "land.rain", rain);
  }
});

test("the address and the controls work during play", async (context) => {
  const { page } = await view(context, "host.replay");
  await selectEntity(page, 2);
  await page.click("#play");
  await page.waitForFunction(() => /tick=[1-9]/.test(location.hash) && document.getElementById("play").textContent === "Pause");
  await page.click("#play");
  assert.equal((await addressOf(page)).tick, await page.inputValue("#tick"));

  await page.selectOption("#speed", "6");
  await goTo(page, "tick=1&entity=2");
  await page.click("#play");
  // Slower than a tick, as a hand is.
  await field(page, "wolf.prey").locator("a").click({ delay: 500 });
  await field(page, "sheep.wool").waitFor();
  await page.click("#tick", { clickCount: 3 });
  await page.keyboard.type("123\n", { delay: 250 });
  await shown(page, 123);
  assert.equal(await page.textContent("#play"), "Play");
});

test("Back returns to the place as it was", async (context) => {
  const { page } = await view(context, "host.replay");
  await goTo(page, "tick=5&entity=1");
  await value(page, "wolf.name", '"Akela"');
  await field(page, "wolf.prey").locator("a").click();
  await page.fill("#search", "sheep");
  await field(page, "sheep.wool").click();
  await says(page, ".charted", "sheep.wool");
  await page.goBack();
  await page.waitForSelector(".charted:empty", { state: "attached" });
  assert.equal(await page.inputValue("#search"), "sheep");
  await page.goBack();
  await value(page, "wolf.name", '"Akela"');
  assert.equal(await page.inputValue("#search"), "");
  await page.goForward();
  await field(page, "sheep.wool").waitFor();
  assert.equal(await page.inputValue("#search"), "sheep");
});

async function finds(page, search, ids, remark = "") {
  await page.fill("#search", "#999999");
  await says(page, ".count", /^0 of/);
  await page.fill("#search", search);
  if (remark) await says(page, ".remark", remark);
  else await says(page, ".count", new RegExp(`^${ids.length}( |$)`));
  assert.deepEqual(await page.locator(".row b").allTextContents(), ids.map((id) => `#${id}`), search);
}

test("a search ties a value to a field", async (context) => {
  const { page } = await view(context, "client.replay");
  await goTo(page, "tick=250");
  const wolves = run("dump", "client.replay", "--tick", "250").entities.filter(({ components }) => components.wolf);
  const where = (holds) => wolves.filter(({ components }) => holds(components.wolf.stamina)).map(({ id }) => id);
  await finds(page, "stamina=98", [2]);
  await finds(page, "wolf.Stamina <= 98", where((stamina) => stamina <= 98));
  await finds(page, "stamina<98.1 stamina>97.9", [2]);
  await finds(page, "stamina!=98", [1, 3]);
  await finds(page, 'name="akela"', [1]);
  await finds(page, "tamina=98", [], "has a field tamina");
  await finds(page, "stamina<98,5", [], "needs a value");
});

test("pages, handles, maps and constants are shown in a replay, a rolling log and a save", async (context) => {
  for (const name of ["town.replay", "rolling.replay", "town.save"]) {
    const { page } = await view(context, name);
    await goTo(page, "tick=6000");
    await value(page, "land.rain", "60001");
    await value(page, "land.climate", '"wet"');
    await says(page, ".field.long", "Showing items 0 to 7");
    if (name !== "town.save") await says(page, '.field.changed[data-path="land.tiles[2999]"]', "was 111");
    await shoot(page, name.replace(".", "-"));
    await page.fill(".field.long input", "2990");
    await page.keyboard.press("Enter");
    await value(page, "land.tiles[2990]", "0");
    await value(page, "land.tiles[2999]", "112");
    await says(page, ".sampled", "Left out, as not finite: 1.");

    await finds(page, "home=0.1 bag<0 trade=smith", [1]);
    await finds(page, "friend=#1", [2]);
    await selectEntity(page, 2);
    await value(page, 'villager.bag[\\"old rope\\"]', "1");
    await field(page, "villager.friend").locator("a").click();
    await value(page, "villager.friend", "#1:0 (no such entity here)");
  }
});

test("files of one name get titles that tell them apart, and one scale", async (context) => {
  for (const peer of ["host", "client"]) {
    mkdirSync(`${SAMPLES}/${peer}/logs`, { recursive: true });
    rmSync(`${SAMPLES}/${peer}/logs/match.replay`, { force: true });
  }
  copyFileSync(`${SAMPLES}/host.replay`, `${SAMPLES}/host/logs/match.replay`);
  copyFileSync(`${SAMPLES}/client.replay`, `${SAMPLES}/client/logs/match.replay`);
  const { page } = await view(context, "host/logs/match.replay", "client/logs/match.replay");
  assert.deepEqual(await page.locator("h1").allTextContents(), ["host/logs/match.replay", "client/logs/match.replay"]);
  await page.waitForFunction(() => document.querySelectorAll(".chart[data-samples]").length === 2);
  await page.keyboard.press("End");
  await page.waitForFunction(() => [...document.querySelectorAll(".plot")].every(({ dataset }) => dataset.points < 40));
  for (const canvas of [".chart", ".plot"]) {
    const [left, right] = await page.locator(canvas).evaluateAll((all) => all.map(({ ariaLabel }) => ariaLabel));
    assert.match(left, /across/);
    assert.equal(left, right);
  }
});

test("the list follows the selection, and the keyboard reaches everything", async (context) => {
  const { page } = await view(context, "host.replay");
  async function tabTo(selector) {
    for (let presses = 0; !(await page.evaluate((selector) => document.activeElement.matches(selector), selector)); presses++) {
      assert.ok(presses < 40, `Tab never reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
  }
  await goTo(page, "tick=1&entity=50");
  await says(page, ".row.selected", "#50");
  await tabTo(".scroller");
  for (const [keys, id] of [[["End"], 63], [["ArrowUp", "ArrowUp", "ArrowUp"], 60], [["Home"], 1], [["ArrowDown"], 2]]) {
    for (const key of keys) await page.keyboard.press(key);
    await says(page, ".row.selected b", new RegExp(`^#${id}$`));
  }
  await value(page, "wolf.name", '"Raksha"');
  await tabTo('[data-path="wolf.stamina"] button');
  await page.keyboard.press("Enter");
  await says(page, ".charted", "wolf.stamina");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("ArrowRight");
  await shown(page, 2);
  await page.keyboard.press("Enter");
  await field(page, "sheep.wool").waitFor();
  await tabTo(".axes");
});

test("a forwarded port with another number is served, and so is HEAD", async (context) => {
  const { page, address, allow } = await view(context, "host.replay");
  const forwarder = createServer((near) => {
    const far = connect(new URL(address).port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) from.on("error", () => to.destroy()).pipe(to);
  });
  await once(forwarder.listen(0, "127.0.0.1"), "listening");
  context.after(() => forwarder.close());
  await page.goto(allow(`http://localhost:${forwarder.address().port}/`));
  await page.waitForSelector(".row");
  assert.equal(await page.evaluate(async () => (await fetch("/", { method: "HEAD" })).status), 200);
});

test("nothing is cut off in a narrow window", async (context) => {
  const { page } = await view(context, "host.replay", "client.replay");
  await page.waitForFunction(() => document.querySelectorAll(".chart[data-samples]").length === 2);
  for (const width of [1024, 768, 380]) {
    await page.setViewportSize({ width, height: 800 });
    const tooWide = await page.locator("html, h2, .controls").evaluateAll((all) => all.filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.textContent));
    assert.deepEqual(tooWide, [], `at ${width} pixels`);
    await shoot(page, `narrow-${width}`);
  }
});
