// Real reports in real Chromium. KRIPKE and CHROMIUM name the two programs.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = resolve(import.meta.dirname, "../../../..");
const folder = mkdtempSync(join(tmpdir(), "kripke-page-"));
cpSync(join(root, "examples"), folder, { recursive: true });
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Opens the command's report for `look`, and then each result at phone width. Nothing may go wrong meanwhile. */
function report(name, command, look, files = {}) {
  test(name, async () => {
    for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text);
    const [verb, ...words] = typeof command === "string" ? command.split(" ") : command;
    const file = join(folder, `${name.replace(/\W/g, "")}.html`);
    const kripke = process.env.KRIPKE ?? join(root, "target/debug/kripke");
    const { stderr } = spawnSync(kripke, [verb, "--report", file, ...words], {
      cwd: folder,
      stdio: ["ignore", "ignore", "pipe"],
    });
    assert.equal(String(stderr), "");
    const [page, address, troubles] = [await browser.newPage(), pathToFileURL(file).href, []];
    page.setDefaultTimeout(10_000);
    page.on("console", (message) => troubles.push(message.text()));
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on("request", (request) => request.url() !== address && troubles.push(request.url()));
    const settle = () =>
      page.evaluate(async () => {
        for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
      });
    const texts = (selector) => page.$$eval(selector, (all) => all.map((one) => one.textContent.trim()));
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const choose = async (text) => {
      await page.locator("nav a", { hasText: text }).first().click();
      await settle();
    };
    await page.goto(address);
    await settle();
    await look({ page, texts, press, choose });
    await page.setViewportSize({ width: 360, height: 700 });
    for (const link of (await page.$$("nav a")).slice(0, 6)) {
      await link.evaluate((one) => one.click());
      await settle();
      await press("Home", "ArrowRight", "End");
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    }
    assert.deepEqual(troubles, []);
    await page.close();
  });
}

/** The names that lie within the diagram's current states. */
function currentStates(page) {
  return page.$$eval("[data-node].current", (nodes) =>
    nodes.map((node) => {
      const box = node.getBoundingClientRect();
      const isInside = (own) =>
        own.left >= box.left && own.right <= box.right && own.top >= box.top && own.bottom <= box.bottom;
      return [...node.ownerSVGElement.querySelectorAll("text[font-weight]")].find((text) =>
        isInside(text.getBoundingClientRect()),
      ).textContent;
    }),
  );
}

report("the lamp's trap", "check lamp/faulty.mmd", async ({ page, texts, press, choose }) => {
  await choose("trap");
  assert.deepEqual(
    [await currentStates(page), await texts(".line.current")],
    [["danger"], ["lit --> danger : overheat"]],
  );
  await press("ArrowLeft");
  assert.deepEqual([await currentStates(page), await texts(".line.current")], [["lit"], ["off --> lit : power on"]]);
  assert.deepEqual(await texts("[data-edges].current text"), ["power on"]);
  await page.getByLabel("First step").click();
  assert.deepEqual([await currentStates(page), await texts(".line.current")], [["off"], []]);
  await page.focus("nav [aria-current]");
  await press("ArrowUp");
  await page.waitForSelector("h2:has-text('dead-end')");
});

report(
  "the lamp's shares",
  "check lamp/lamp.dot --without surge --uniform --exact",
  async ({ page, texts, choose }) => {
    await choose("shares");
    const widths = await page.$$eval("div.bar", (bars) => bars.map((bar) => Number.parseFloat(bar.style.width)));
    const shares = (await texts(".bars td:nth-child(2)")).map((text) => text.split("/").reduce((a, b) => a / b));
    assert.ok(shares.length >= 4);
    for (const [index, share] of shares.entries())
      assert.ok(Math.abs(widths[index] - (100 * share) / Math.max(...shares)) < 0.01);
    const paper = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    const light = await paper();
    await page.getByRole("button", { name: "Dark" }).click();
    assert.notEqual(await paper(), light);
  },
);

report("the card's draft", "compare card/requirement.csv card/draft.csv --refines", async ({ page, texts, press }) => {
  const [requirement, design] = await texts(".steps [aria-current] code");
  assert.notEqual(requirement, design);
  await press("Home");
  assert.equal((await currentStates(page)).length, 2);
  assert.equal((await currentStates(page))[0], "TEST");
  await press("ArrowRight");
  assert.equal((await texts(".line.current")).length, 1);
});

report("the fan in SMV", "check fan/fan.smv", async ({ texts, press }) => {
  assert.deepEqual(
    await texts("nav .badge"),
    ["violated", "violated", "holds", "holds", "picture"].slice(0, (await texts("nav a")).length),
  );
  assert.deepEqual(await texts(".truth > div"), [
    "G (O [1,2] clearing.fires -> fan = on)",
    "O [1,2] clearing.fires -> fan = on",
    "O [1,2] clearing.fires",
    "clearing.fires",
    "fan = on",
  ]);
  assert.ok((await texts(".changed")).includes("fanoff was on"));
  await press("Home");
  assert.deepEqual(await texts(".changed"), []);
});

report("the fan's timeline", "check fan/fan.rules", async ({ page, texts, press, choose }) => {
  assert.deepEqual(await texts(".lane:not(.times) .name"), ["air", "fan", "smoke", "airing", "clearing"]);
  const edges = (selector) =>
    page.$$eval(selector, (all) => all.map((one) => one.getBoundingClientRect()).map((box) => [box.left, box.right]));
  const [[gap], ticks] = [
    await edges(".gap"),
    (await edges(".times span[style]")).map(([left, right]) => (left + right) / 2),
  ];
  const times = await texts(".times span[style]");
  for (const [end, time] of ["0:10", "0:15"].entries())
    assert.ok(Math.abs(gap[end] - ticks[times.indexOf(time)]) < 2, time);
  await press("Home", "ArrowRight");
  assert.match((await texts(".steps [aria-current]"))[0], /airing turns fan on$/);
  assert.match((await texts(".line.current"))[0], /^rule airing/);
  await choose("which rules");
  assert.deepEqual(
    [await texts(".map .flagged"), await texts(".map .shared")],
    [["airing", "clearing"], ["fan 2 rules"]],
  );
  await page.getByRole("button", { name: "smoke" }).click();
  assert.deepEqual(await texts(".map .rule"), ["clearing"]);
});

const automation = (
  n,
) => `- {id: a${n}, alias: "</script><b>${n}", triggers: {trigger: state, entity_id: binary_sensor.s${n}, to: "on"},
   actions: {action: light.turn_on, target: {entity_id: light.l${n % 200}}}}\n`;
report(
  "four hundred automations",
  "check many.yaml",
  async ({ page, texts, choose }) => {
    await choose("which rules");
    await page.getByLabel("Rule or entity").fill("light.l199");
    assert.deepEqual(await texts(".map .rule"), ["</script><b>199", "</script><b>399"]);
  },
  { "many.yaml": Array.from({ length: 400 }, (_, n) => automation(n)).join("") },
);

report("the fan's repair", "repair fan/fan.rules", async ({ page, texts, press }) => {
  assert.deepEqual([await texts("h2 .badge"), await texts(".timeline h3")], [["prevents"], ["Before", "After"]]);
  assert.match((await texts("del"))[0], /^-rule /);
  assert.deepEqual(
    await page.$$eval(".timeline", (both) => both.map((one) => one.querySelectorAll(".gap").length)),
    [1, 0],
  );
  await page.getByLabel("Last step").last().focus();
  await press("Home");
  assert.deepEqual(
    (await texts("output")).map((text) => text.startsWith("step 1 ")),
    [false, true],
  );
});

report("the shop", "check shop/shop.pml --only locked_when_armed --threads 1", async ({ texts, press }) => {
  assert.deepEqual(await texts(".names text"), ["Key[0]", "Doors[1]", "Shutter[2]"]);
  assert.match((await texts(".changed"))[0], /^door\[.\].lockedfalse was true$/);
  await press("Home", "ArrowRight");
  assert.equal((await texts(".message.current text")).length, 1);
  const last = Number((await texts("output"))[0].split(" ").pop());
  for (let step = 1; step <= last; step++) {
    const [statement, lines] = [(await texts(".steps [aria-current] code")).pop(), await texts(".line.current")];
    assert.ok(
      lines.some((line) => line.includes(statement)),
      `${statement} is not in ${lines}`,
    );
    await press("ArrowRight");
  }
});

const ring = "MODULE main VAR n : 0..3; ASSIGN init(n) := 0; next(n) := n = 3 ? 2 : n + 1; LTLSPEC G F n = 0";
report(
  "a loop",
  "check ring.smv",
  async ({ page, texts, press }) => {
    assert.equal(await page.locator(".waves .loop").count(), 1);
    const [before] = await texts(".variables .value");
    await press("ArrowRight");
    assert.deepEqual([before, ...(await texts(".variables .value"))].sort(), ["2", "3"]);
  },
  { "ring.smv": ring },
);

const dimmer = "dimmer/lamp.csv";
report("a suite", `tests ${dimmer}`, async ({ page }) => {
  assert.ok((await page.locator("[data-edges].covered").count()) > 5);
  await page.emulateMedia({ media: "print" });
  assert.ok(await page.locator(".checklist [type=checkbox]").last().isVisible());
  await page.emulateMedia({ media: "screen" });
});

report(
  "a failed run",
  `run ${dimmer} --adapter dimmer/adapter.toml -- --given mute`,
  async ({ page, texts, choose }) => {
    assert.equal((await texts("h2 .badge"))[0], "failed");
    await choose("the whole run");
    assert.ok((await page.locator("[data-edges].failed").count()) > 0);
    assert.ok((await texts(".result .badge")).includes("failed"));
  },
);

report(
  "a sweep",
  "check reliability/daily.prism --properties reliability/daily.props --const wear=0.001:0.001:0.004",
  async ({ page }) => {
    assert.equal(await page.locator(".figure circle").count(), 4);
  },
);

const hostile = ["</script><b>", "<img src=x onerror=alert(1)>", "<!--<script>"];
const table = `From,Trigger,To\nstart,go,${hostile[0]}\n${hostile[0]},go,${hostile[1]}\n${hostile[1]},go,${hostile[2]}\n`;
for (const verb of ["check", "tests", "simulate"]) {
  report(
    `markup stays text in ${verb}`,
    [verb, "<i>.csv"],
    async ({ page, texts }) => {
      const [drawn, [whole]] = [(await texts(".figure text")).join(" "), await texts("main")];
      for (const name of hostile) assert.ok(drawn.includes(name) && whole.includes(name), name);
      assert.deepEqual([await texts("h1"), await page.title()], [["<i>.csv"], "<i>.csv - kripke"]);
      assert.equal(await page.locator("img, i, script, b:empty").count(), 0);
    },
    { "<i>.csv": table },
  );
}

const counter =
  "chan c = [1] of { short }; short n; active proctype p() { do :: c!n; n++ od } active proctype q() { do :: c?_ od }";
report(
  "ten thousand steps",
  "simulate long.pml --steps 10000",
  async ({ page, texts, press }) => {
    await press("ArrowLeft");
    assert.deepEqual(await texts("output, .steps [aria-current] .number"), ["step 9999 of 10000", "9999"]);
    assert.ok((await page.locator("*").count()) < 4000);
  },
  { "long.pml": counter },
);
