// Large files, and the bound on the command's memory.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { MEMORY_KB, command, drag, field, goTo, run, says, selectEntity, shoot, view } from "./harness.js";

test("a table of 100,000 entities builds only the rows in view, and can be searched", async (context) => {
  const { page } = await view(context, "crowd.save");
  await page.locator(".scroller").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await selectEntity(page, 100_000);
  assert.ok((await page.locator(".row").count()) < 50);
  await shoot(page, "crowd");
  await says(page, ".sampled", "A sample: 1 in 5 entities");
  await goTo(page, "entity=54321");
  await says(page, ".row.selected", "#54321");
  await page.fill("#search", "raksha");
  await page.getByText("1 of 100,000").waitFor();
  await selectEntity(page, 2);
});

test("verify, dump, trim, csv and view hold an hour-long replay in 128 MB", async (context) => {
  const { sound, outcomes } = run("verify", "--json", "hour.replay");
  assert.deepEqual([sound, outcomes], [true, 216_001]);
  assert.equal(run("dump", "hour.replay", "--tick", "215999").entities.length, 1000);
  assert.equal(command("trim", "hour.replay", "second.replay", "--from", "100000", "--to", "100059").status, 0);
  assert.ok(run("info", "--json", "second.replay").file_bytes < 100_000);
  assert.equal(`${command("csv", "hour.replay", "position.x", "--entity", "5", "--from", "215000").stdout}`.split("\n").length, 1003);

  const { page, server } = await view(context, "hour.replay");
  await selectEntity(page, 5);
  await field(page, "position.x").click();
  await page.waitForFunction(() => document.querySelector(".chart").dataset.samples > 200);
  await says(page, ".coverage", /^A sample: \d+ of 216,001 ticks/);
  for (const part of [0.9, 0.2, 0.6]) await drag(page, part);
  await page.waitForSelector(".checking:empty", { state: "attached", timeout: 300_000 });
  const peak = Number(readFileSync(`/proc/${server.pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1]);
  context.diagnostic(`view peaked at ${peak} kB`);
  assert.ok(peak < MEMORY_KB);
});
