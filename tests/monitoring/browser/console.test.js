// The console against the server that ../browser.rs has prepared. With SCREENSHOTS set to a directory,
// each test leaves its last picture there.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { launchBrowser, send } from "./drivers.js";

const { CONSOLE_URL, SERVER_PORT, OPERATOR_PASSWORD, TENANT_PASSWORD, SCREENSHOTS } = process.env;
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const browser = await launchBrowser();
after(() => browser.close());

const asShop = (...commands) => send(SERVER_PORT, "shop", TENANT_PASSWORD, ...commands);
const shows = (place, text) => place.getByText(text).first().waitFor();
const rowOf = (page, text) => page.locator("tr", { hasText: text }).first();
const cellsOf = async (page, text) => {
  await rowOf(page, text).waitFor();
  return rowOf(page, text).evaluate((row) => Array.from(row.cells, (cell) => cell.textContent));
};

/** Opens a view. Any error, breach of the policy, markup that came alive or request elsewhere fails the test. */
function inView(title, username, view, body, options = {}) {
  test(title, async () => {
    const password = username === "default" ? OPERATOR_PASSWORD : TENANT_PASSWORD;
    const context = await browser.newContext({
      httpCredentials: { username, password },
      viewport: { width: 1280, height: 800 },
      ...options,
    });
    const [page, faults] = [await context.newPage(), []];
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (it) => /Content Security|Trusted/.test(it.text()) && faults.push(it.text()));
    page.on(
      "request",
      (it) => it.url().startsWith(CONSOLE_URL) || it.url().startsWith("data:") || faults.push(it.url()),
    );
    page.on("dialog", (dialog) => dialog.accept());
    try {
      await page.goto(`${CONSOLE_URL}#${view}`);
      await body(page);
      assert.deepEqual(faults, []);
      assert.equal(await page.locator('main b, img[src="x"]').count(), 0);
    } finally {
      if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${title}.png` });
      await context.close();
    }
  });
}

inView("the operator's charts follow every tenant", "default", "overview", async (page) => {
  const [, rate] = await cellsOf(page, "rival");
  assert.match(rate, /^(–|0)$/);
  while (/^(–|0)$/.test((await cellsOf(page, "shop"))[1])) {
    await asShop(...Array(50).fill(["GET", "user:1"]));
    await page.waitForTimeout(200);
  }
  const hasDrawn = () =>
    Array.from(document.querySelectorAll(".plot img")).filter(
      (it) => it.naturalWidth > 400 && it.src.includes("4C8DF6"),
    ).length;
  while ((await page.evaluate(hasDrawn)) < 3) await page.waitForTimeout(100);
  await page.getByRole("link", { name: "shop" }).click();
  await page.getByRole("heading", { name: "shop" }).waitFor();
  await shows(page, "with the median in grey");
  assert.equal(await page.locator("tbody tr").count(), 1);
});

inView("a name in the address is text", "default", `overview?tenant=${encodeURIComponent(MARKUP)}`, async (page) => {
  await shows(page, "There is no such tenant.");
  assert.equal(await page.locator("h1").textContent(), MARKUP);
});

inView(
  "a tenant sees only itself, on a phone too",
  "shop",
  "overview?tenant=rival",
  async (page) => {
    assert.match((await cellsOf(page, "shop"))[5], /of 128 MiB/);
    assert.doesNotMatch(await page.locator("body").textContent(), /rival|default/);
    const fits = () =>
      [document.documentElement, document.querySelector("nav")].every((it) => it.scrollWidth <= innerWidth);
    for (const name of ["Slow log", "Editor", "Keys", "Attached clients", "Functions", "Overview"]) {
      await page.getByRole("link", { name }).click();
      await page.locator("nav [aria-current]", { hasText: name }).waitFor();
      await page.locator("main tbody tr, main textarea").first().waitFor();
      assert.ok(await page.evaluate(fits), name);
      if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/narrow ${name}.png` });
    }
  },
  { viewport: { width: 390, height: 800 }, colorScheme: "dark" },
);

inView("functions show where their calls ran", "default", "functions", async (page) => {
  assert.deepEqual((await cellsOf(page, "get1")).slice(4, 6), ["3", "1"]);
  assert.equal(
    await rowOf(page, "get1")
      .locator(".client")
      .evaluate((it) => it.style.width),
    "25%",
  );
});

inView("attached clients show what they pin", "shop", "attached", async (page) => {
  const cells = await cellsOf(page, /MiB/);
  assert.deepEqual([cells[2], cells[4], cells[5]], [`${process.ppid}`, "1", "2 MiB"]);
});

inView("keys and values are paged, and are text", "shop", "keys", async (page) => {
  const binary = Buffer.from([0x6b, 0xff, 0x00]);
  await asShop(
    ["SET", MARKUP, `${MARKUP}\u202e`],
    ["RPUSH", binary, MARKUP],
    ["HSET", "cart", MARKUP, "2"],
    ["SADD", "tags", "new"],
    ["EXPIRE", "cart", 600],
  );
  const [list, value] = [page.locator(".card").first(), page.locator(".card").last()];
  async function open(pattern, name = pattern) {
    await page.getByLabel("Pattern").fill(pattern);
    await page.keyboard.press("Enter");
    await list.getByRole("button", { name, exact: true }).click();
  }
  await list.getByRole("button", { name: "More" }).waitFor();
  for (let rows = 0; rows < 256; rows = await list.locator("tbody tr").count()) {
    if (await list.locator(".more:enabled").count()) await list.locator(".more").click();
  }
  await open("<*", MARKUP);
  await shows(value, `${MARKUP}\\u{202e}`);
  await open("k*", "k\\xff\\x00");
  assert.deepEqual(await cellsOf(value, "bold"), ["0", MARKUP]);
  await open("tags");
  await shows(value, "new");
  await value.getByRole("button", { name: "Delete" }).click();
  await shows(value, "The key is deleted.");
  assert.equal(await asShop(["EXISTS", "tags"]), ":0\r\n");
  await open("scores");
  await value.getByRole("button", { name: "More" }).click();
  assert.deepEqual(await cellsOf(value, "player 149"), ["149", "player 149", "149"]);
  await open("frame");
  await shows(value, "\\x00\\x01\\x02");
  await open("[cfs]*", "cart");
  assert.deepEqual(await cellsOf(value, "bold"), [MARKUP, "2"]);
  await shows(value, /expires in \d+ min/);
});

inView(
  "the editor loads a library, calls it and shows its log",
  "shop",
  "editor",
  async (page) => {
    const [result, source] = [page.getByLabel("Result"), page.getByLabel("Source")];
    const example = await source.inputValue();
    page.setDefaultTimeout(600_000);
    await source.fill("#!js name=broken\nexport function (");
    await page.getByRole("button", { name: "Load" }).click();
    await shows(page, "Not loaded");
    assert.match(await result.textContent(), /SyntaxError/);
    await source.fill(`${example}// ${MARKUP}\n`);
    await page.keyboard.press("Control+Enter");
    await shows(page, "Loaded example");
    await page.getByLabel("Keys").fill("'<b>a page</b>'");
    await page.getByLabel("Arguments").fill("41");
    await page.getByRole("button", { name: "Call" }).click();
    await shows(result, '"visits": 41');
    await shows(result, '"<b>a page</b>"');
    await shows(page.getByLabel("Log"), "<b>a page</b> has 41 visits");
    assert.equal(await asShop(["GET", "<b>a page</b>"]), "$2\r\n41\r\n");
    await page.getByLabel("Library").selectOption("");
    while ((await source.inputValue()) !== example) await page.waitForTimeout(50);
    await page.getByLabel("Library").selectOption("example");
    await shows(page, `// ${MARKUP}`);

    await source.fill('#!js name=example\nexport function visit() { throw new Error("a\\u202eb"); }');
    page.removeAllListeners("dialog").on("dialog", (dialog) => dialog.dismiss());
    await page.getByLabel("Library").selectOption("");
    assert.equal(await page.getByLabel("Library").inputValue(), "example");
    await page.getByRole("button", { name: "Load" }).click();
    await shows(result, "Call a function.");
    await page.getByRole("button", { name: "Call" }).click();
    await shows(result, "a\\u{202e}b");
  },
  { colorScheme: "dark" },
);

inView("a read-only login cannot load", "shop/guest", "editor", async (page) => {
  await page.getByRole("button", { name: "Load" }).click();
  await shows(page.getByLabel("Result"), "NOPERM");
});

inView("a page whose login is dropped says so, and stops asking", "shop/leaver", "overview", async (page) => {
  await cellsOf(page, "shop");
  await send(SERVER_PORT, "default", OPERATOR_PASSWORD, ["TENANT", "LOGIN-DROP", "shop", "leaver"]);
  await shows(page, "This login no longer works.");
  await assert.rejects(page.waitForRequest(/api/, { timeout: 3000 }), /Timeout/);
});

inView("the slow log is text", "shop", "slowlog", async (page) => {
  await asShop(["GET", MARKUP]);
  await page.getByRole("button", { name: "Refresh" }).click();
  await shows(page, `GET ${MARKUP}`);
});

test("markup cannot be written, and another site can neither frame the console nor act on it", async (t) => {
  const site = createServer((_, response) => response.end("<!doctype html><body>")).listen(0, "127.0.0.1");
  await once(site, "listening");
  t.after(() => site.close().closeAllConnections());
  const page = await browser.newPage({ httpCredentials: { username: "shop", password: TENANT_PASSWORD } });
  await page.goto(CONSOLE_URL);
  await shows(page, "Throughput");
  await assert.rejects(
    page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>")),
    /TrustedHTML/,
  );

  await page.goto(`http://127.0.0.1:${site.address().port}/`);
  await page.evaluate(async (url) => {
    const request = { method: "POST", credentials: "include", body: "SET forged 1\r\n" };
    await fetch(`${url}api/commands`, { ...request, mode: "no-cors" }).catch(() => {});
    await fetch(`${url}api/commands`, { ...request, headers: { "X-Hither-Console": "1" } }).catch(() => {});
    await new Promise((onload) =>
      document.body.append(Object.assign(document.createElement("iframe"), { src: url, onload })),
    );
  }, CONSOLE_URL);
  assert.equal(await page.frames()[1].locator("main nav, .brand").count(), 0);
  assert.equal(await asShop(["EXISTS", "forged"]), ":0\r\n");
});
