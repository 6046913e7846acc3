// Drives the viewer in headless Chromium, and holds the command to its memory bound. `.ci/viewer` runs it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const { TICKBACK, SAMPLES, SCREENSHOTS } = process.env;
const MEMORY_KB = 125_000;
const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"]).toString().trim() });
after(() => browser.close());

// Every run is under the memory bound: an allocation past it fails.
const capped = (args) => ["sh", ["-c", `ulimit -d ${MEMORY_KB} && exec "$@"`, "sh", TICKBACK, ...args], { cwd: SAMPLES }];
const run = (...args) => JSON.parse(execFileSync(...capped(args)));

async function view(context, ...files) {
  const server = spawn(...capped(["view", "--no-open", ...files]));
  context.after(() => server.kill());
  const address = `${await once(server.stdout, "data")}`.trim();
  const page = await browser.newPage({ viewport: { width: 1440, height: 800 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
  context.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(address);
  await page.waitForSelector(".row");
  return { page, server };
}

const shown = (page, tick) => page.waitForSelector(`.pane[data-tick="${tick}"]`);
const field = (page, path) => page.locator(`.field[data-path="${path}"]`);
const shoot = (page, name) => SCREENSHOTS && page.screenshot({ path: `${SCREENSHOTS}/${name}.png` });

async function selectEntity(page, id) {
  await page.locator(".row b").getByText(`#${id}`, { exact: true }).first().click();
  await page.locator(".subject").getByText(`#${id}`, { exact: true }).first().waitFor();
}

async function drag(page, part) {
  const { x, y, width, height } = await page.locator("#timebar").boundingBox();
  await page.mouse.move(x + 20, y + height * 0.6);
  await page.mouse.down();
  await page.mouse.move(x + width * part, y + height * 0.6, { steps: 12 });
  await page.mouse.up();
  const tick = Number(await page.inputValue("#tick"));
  await shown(page, tick);
  return tick;
}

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

test("a table of 100,000 entities builds only the rows in view, and can be searched", async (context) => {
  const { page } = await view(context, "crowd.save");
  await page.locator(".scroller").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await selectEntity(page, 100_000);
  assert.ok((await page.locator(".row").count()) < 50);
  await shoot(page, "crowd");
  await page.fill("#search", "raksha");
  await page.getByText("1 of 100,000").waitFor();
  await selectEntity(page, 2);
});

test("verify, dump and view hold an hour-long replay in 128 MB", async (context) => {
  const { sound, outcomes } = run("verify", "--json", "hour.replay");
  assert.deepEqual([sound, outcomes], [true, 216_001]);
  assert.equal(run("dump", "hour.replay", "--tick", "215999").entities.length, 1000);

  const { page, server } = await view(context, "hour.replay");
  await selectEntity(page, 5);
  await field(page, "position.x").click();
  await page.waitForFunction(() => document.querySelector(".chart").dataset.samples > 200);
  for (const part of [0.9, 0.2, 0.6]) await drag(page, part);
  const peak = Number(readFileSync(`/proc/${server.pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1]);
  context.diagnostic(`view peaked at ${peak} kB`);
  assert.ok(peak < MEMORY_KB);
});
