// Programs that end without closing their client, and the package as it is installed.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { PACKAGE, PATIENCE, REPOSITORY, SDK_TOKEN, Service, temporaryFolder } from "./service.js";

const service = await Service.start();
after(() => service.stop());
const env = { ...process.env, EVENHAND_SDK_TOKEN: SDK_TOKEN };
const run = (cwd, command, ...args) => promisify(execFile)(command, args, { cwd, env, timeout: 3 * PATIENCE });

const STAY = "setInterval(() => {}, 1000); process.kill(process.pid, 'SIGTERM');";
for (const [ending, code, expected] of [
  ["by itself", "", { status: [0, null], units: 1, lost: 0 }],
  ["on a signal that it does not handle", STAY, { status: [null, "SIGTERM"], units: 1, lost: 0 }],
  [
    "on a signal, after closing its client",
    `process.on('SIGTERM', () => client.close().then(() => process.exit(3))); ${STAY}`,
    { status: [3, null], units: 1, lost: 0 },
  ],
  ["at once", "process.exit()", { status: [0, null], units: 0, lost: 1 }],
]) {
  test(`a program that ends ${ending} loses nothing in silence`, async (t) => {
    const key = await service.launch();
    const program = `import { Client } from "./dist/index.js";
      const client = await Client.connect("${service.url}", { token: "${SDK_TOKEN}" });
      await client.assign("${key}", "u"); ${code}`;
    const options = { cwd: PACKAGE, env, stdio: "inherit", timeout: PATIENCE, killSignal: "SIGKILL" };
    const status = await once(spawn(process.execPath, ["--input-type=module", "--eval", program], options), "exit");
    const next = await service.connect(t);
    next.track("other", "u");
    assert.ok(await next.close(PATIENCE));
    const report = await service.report(key);
    assert.deepEqual({ status, units: report.total("units"), lost: report.lost }, expected);
  });
}

/** Installs the package in a new project, and runs and types the manual's example there. */
async function tryInstalled(t, source) {
  const app = temporaryFolder(t);
  writeFileSync(join(app, "package.json"), '{"type":"module"}');
  await run(app, "npm", "install", "--prefer-offline", "--no-audit", source);

  const key = await service.launch({ metrics: [{ name: "revenue", kind: "sum", outcome: "purchase" }] });
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(REPOSITORY, "docs/node.md"), "utf8"));
  const own = example.replace("http://127.0.0.1:8080", service.url).replace("fraud-v2", key).replaceAll("user-42", key);
  for (const name of ["app.js", "app.ts"]) {
    writeFileSync(join(app, name), own);
  }
  await run(app, process.execPath, "app.js");
  const report = await service.report(key);
  const { variant } = await service.call("POST", "/v1/assign", { experiment: key, unit: key });
  assert.deepEqual([report.total("labelled"), report.value("revenue", variant)], [1, 12.5]);
  const types = ["--typeRoots", join(REPOSITORY, "node_modules/@types"), "--types", "node"];
  const compiler = join(REPOSITORY, "node_modules/.bin/tsc");
  await run(app, compiler, "--noEmit", "--strict", "--module", "nodenext", ...types, "app.ts");
}

test("the packed file installs elsewhere", async (t) => {
  const source = temporaryFolder(t);
  for (const part of ["package.json", "sdk/js/dist"]) {
    cpSync(join(REPOSITORY, part), join(source, part), { recursive: true });
  }
  await run(source, "npm", "pkg", "delete", "scripts"); // it has been built, and other tests are reading that
  await run(source, "npm", "pack");
  await tryInstalled(t, join(source, "evenhand-0.1.0.tgz"));
});

test("the last commit installs from a git URL", { skip: !process.env.CI && "it builds afresh; set CI" }, async (t) => {
  await tryInstalled(t, `git+${pathToFileURL(REPOSITORY)}`);
});
