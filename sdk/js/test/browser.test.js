// The client for pages, in Chromium, against the real service on another origin.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { PATIENCE, REPOSITORY, SDK_TOKEN, Service, waitUntil } from "./service.js";

const executablePath = spawnSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).stdout.trim();
const skip = !executablePath && !process.env.CI && "these tests need chromium on PATH";

/** Bundles as a site would, by the package's name. It fails on any module of Node's. */
async function bundle(contents) {
  const options = { stdin: { contents, resolveDir: REPOSITORY }, bundle: true, format: "esm", write: false };
  return (await build(options)).outputFiles[0].text;
}

const script = await bundle(`import { Client } from "evenhand"; window.Client = Client;`);
const site = createServer((_, response) => {
  response.writeHead(200, { "Content-Type": "text/html" }).end(`<script type="module">${script}</script>`);
});
await once(site.listen(0, "127.0.0.1"), "listening");
const origin = `http://localhost:${site.address().port}`;
const service = await Service.start("--allow-origin", origin);
const browser = skip ? undefined : await chromium.launch({ executablePath, timeout: 3 * PATIENCE });
after(async () => {
  await browser?.close();
  site.close();
  await service.stop();
});

async function visitor(t) {
  const context = await browser.newContext();
  context.setDefaultTimeout(PATIENCE);
  t.after(() => context.close());
  return context;
}

/** Opens a page that has a `client`. */
async function open(context, options = {}, address = origin) {
  const page = await context.newPage();
  await page.goto(address);
  await page.evaluate(
    async ([url, options]) => {
      window.warnings = [];
      window.client = await Client.connect(url, { ...options, warn: (message) => warnings.push(message) });
    },
    [service.url, { token: service.browserToken, timeout: PATIENCE, ...options }],
  );
  return page;
}

const assign = (page, key) => page.evaluate((key) => client.assign(key, "u"), key);
const spent = async (key, { variant }) => (await service.report(key)).value("spent", variant);

test("the manual's example runs", { skip }, async (t) => {
  const metrics = [{ name: "revenue", kind: "sum", outcome: "purchase" }];
  const key = await service.launch({ metrics, segments: ["country"] }, "checkout");
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(REPOSITORY, "docs/browser.md"), "utf8"));
  const own = example.replace("https://evenhand.example.com", service.url).replace("eh_...", service.browserToken);
  const page = await open(await visitor(t));
  await page.addScriptTag({ type: "module", content: await bundle(own) });
  const { variant } = await service.call("POST", "/v1/assign", { experiment: key, unit: "visitor-7", log: false });
  await waitUntil(async () => (await service.report(key)).value("revenue", variant) === 12.5);
});

for (const [leaving, leave] of [
  ["goes to another address", (page) => page.goto("about:blank")],
  ["is closed", (page) => page.close({ runBeforeUnload: true })],
]) {
  test(`what is queued when a page ${leaving} arrives, with what its own listener tracks`, { skip }, async (t) => {
    const key = await service.launch();
    const page = await open(await visitor(t), { persist: false });
    const decision = await assign(page, key);
    await page.evaluate((key) => {
      window.setTimeout = () => 0; // so that the background cannot be what sends them
      for (let order = 0; order < 200; order++) {
        client.track(key, "u", 1);
      }
      client.track(key, "u", 1, { attributes: { refused: "x".repeat(1100) } });
      addEventListener("pagehide", () => client.track(key, "u", 0.5));
    }, key);
    await leave(page);
    await waitUntil(async () => (await spent(key, decision)) === 200.5);
  });
}

test("the next page sends what one could not, and a repeat counts once", { skip }, async (t) => {
  const key = await service.launch();
  const context = await visitor(t);
  const first = await open(context);
  const decision = await assign(first, key);
  await first.evaluate(async (key) => {
    const realFetch = fetch;
    let isReached = true;
    window.fetch = async (...request) => {
      await (isReached && realFetch(...request));
      throw new TypeError("no reply");
    };
    client.track(key, "u", 3);
    await client.flush(1000);
    isReached = false;
    client.track(key, "u", 4);
  }, key);
  await first.goto(`${origin}/elsewhere`);
  const next = await open(context);
  assert.ok(await next.evaluate((timeout) => client.flush(timeout), PATIENCE));
  assert.deepEqual(await next.evaluate(() => [client.stats().sent, localStorage.length]), [2, 0]);
  assert.equal(await spent(key, decision), 7);
});

for (const days of [-3, 3]) {
  test(`a device's clock that is out by ${days} days costs no outcome`, { skip }, async (t) => {
    const key = await service.launch();
    const context = await visitor(t);
    await context.clock.setSystemTime(Date.now() + days * 86_400_000);
    const page = await open(context);
    const decision = await assign(page, key);
    await page.evaluate((key) => client.track(key, "u", 5), key);
    assert.ok(await page.evaluate((timeout) => client.flush(timeout), PATIENCE));
    assert.equal(await spent(key, decision), 5);
  });
}

test("a correction wins over a first copy that was slow on its way", { skip }, async (t) => {
  const key = await service.launch();
  const page = await open(await visitor(t));
  const decision = await assign(page, key);
  await page.evaluate(async (key) => {
    const [realFetch, order] = [fetch, { id: "order", time: new Date() }];
    window.fetch = (...request) => new Promise((go) => setTimeout(go, 300)).then(() => realFetch(...request));
    client.track(key, "u", 50, order);
    await client.flush();
    window.fetch = realFetch;
    client.track(key, "u", 20, order);
    await client.flush();
  }, key);
  assert.equal(await spent(key, decision), 20);
});

test("an event that is refused, or too large, costs no others", { skip }, async (t) => {
  const key = await service.launch();
  const page = await open(await visitor(t));
  const decision = await assign(page, key);
  await page.evaluate((key) => {
    client.track("evenhand/dropped/e/1", "u");
    client.track(key, "u", 1, { attributes: { text: "é".repeat(40_000) } });
    client.alias("u", "u");
    client.alias("u", "account");
    client.track(key, "account", 2);
  }, key);
  assert.equal(await page.evaluate((timeout) => client.close(timeout), PATIENCE), false);
  assert.deepEqual(await page.evaluate(() => client.stats()), { queued: 0, sent: 3, dropped: 2 });
  assert.equal(await spent(key, decision), 2);
});

test("another origin, or a server's token, gets the fallback and a warning", { skip }, async (t) => {
  const key = await service.launch();
  const context = await visitor(t);
  for (const [page, reason, warning] of [
    [await open(context, {}, origin.replace("localhost", "127.0.0.1")), "unavailable", /--allow-origin/],
    [await open(context, { token: SDK_TOKEN }), "unauthorized", /must have the role browser/],
  ]) {
    assert.equal((await assign(page, key)).reason, reason);
    assert.match(await page.evaluate(() => warnings.join()), warning);
  }
  assert.equal((await service.report(key)).total("units"), 0);
});
