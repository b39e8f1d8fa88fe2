// Programs that end without closing their client, and the package as it is installed.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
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

test("the packed file installs elsewhere, and runs and types the manual's example", async (t) => {
  const key = await service.launch({ metrics: [{ name: "revenue", kind: "sum", outcome: "purchase" }] }, "fraud-v2");
  const [source, app] = [temporaryFolder(t), temporaryFolder(t)];
  for (const part of ["package.json", "dist"]) {
    cpSync(join(PACKAGE, part), join(source, part), { recursive: true });
  }
  await run(source, "npm", "pkg", "delete", "scripts"); // it has been built, and other tests are reading that
  await run(source, "npm", "pack", "--pack-destination", app);
  writeFileSync(join(app, "package.json"), '{"type":"module"}');
  await run(app, "npm", "install", "--prefer-offline", "--no-audit", "./evenhand-0.1.0.tgz");

  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(REPOSITORY, "docs/node.md"), "utf8"));
  for (const name of ["app.js", "app.ts"]) {
    writeFileSync(join(app, name), example.replace("http://127.0.0.1:8080", service.url));
  }
  await run(app, process.execPath, "app.js");
  const report = await service.report(key);
  assert.deepEqual([report.total("labelled"), report.value("revenue", "treatment")], [1, 12.5]);
  const types = ["--typeRoots", join(PACKAGE, "node_modules/@types"), "--types", "node"];
  await run(
    app,
    join(PACKAGE, "node_modules/.bin/tsc"),
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    ...types,
    "app.ts",
  );
});
