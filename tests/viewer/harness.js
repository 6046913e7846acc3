// Starts the command under its memory bound, and opens its page in headless Chromium.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { after } from "node:test";
import { chromium } from "playwright-core";

export const { TICKBACK, SAMPLES, SCREENSHOTS } = process.env;
export const MEMORY_KB = 125_000;
const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"]).toString().trim() });
after(() => browser.close());

// Every run is under the memory bound: an allocation past it fails.
const capped = (args) => ["sh", ["-c", `ulimit -d ${MEMORY_KB} && exec "$@"`, "sh", TICKBACK, ...args], { cwd: SAMPLES }];
export const command = (...args) => spawnSync(...capped(args));
export const run = (...args) => JSON.parse(command(...args).stdout);

export async function view(context, ...files) {
  const server = spawn(...capped(["view", "--no-open", ...files]));
  context.after(() => server.kill());
  const address = `${await Promise.race([once(server.stdout, "data"), once(server.stderr, "data")])}`.trim();
  assert.match(address, /^http:/);
  const page = await browser.newPage({ viewport: { width: 1440, height: 800 } });
  const [faults, own] = [[], [address]];
  page.on("pageerror", (error) => faults.push(error));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => own.some((start) => request.url().startsWith(start)) || faults.push(request.url()));
  context.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(address);
  await page.waitForSelector(".pane[data-tick]");
  return { page, server, address, allow: (other) => own.push(other) && other };
}

export const shown = (page, tick) => page.waitForSelector(`.pane[data-tick="${tick}"]`);
export const field = (page, path) => page.locator(`.field[data-path="${path}"]`);
export const shoot = (page, name) => SCREENSHOTS && page.screenshot({ path: `${SCREENSHOTS}/${name}.png`, fullPage: true });

export async function selectEntity(page, id) {
  await page.locator(".row b").getByText(`#${id}`, { exact: true }).first().click();
  await page.locator(".subject").getByText(`#${id}`, { exact: true }).first().waitFor();
}

export async function drag(page, part) {
  const { x, y, width, height } = await page.locator("#timebar").boundingBox();
  await page.mouse.move(x + 20, y + height * 0.6);
  await page.mouse.down();
  await page.mouse.move(x + width * part, y + height * 0.6, { steps: 12 });
  await page.mouse.up();
  const tick = Number(await page.inputValue("#tick"));
  await shown(page, tick);
  return tick;
}

export const value = (page, path, text) => field(page, path).locator(".value").getByText(text, { exact: true }).first().waitFor();
export const says = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
export const goTo = (page, place) => page.evaluate((hash) => (location.hash = hash), place);
export const addressOf = (page) => page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

// Where a tick lies on the bar, in its own pixels.
export function barPixel(page, tick) {
  return page.locator("#timebar").evaluate(({ ariaValueMin: min, ariaValueMax: max, clientWidth }, tick) => 10 + ((tick - min) / (max - min)) * (clientWidth - 20), tick);
}
