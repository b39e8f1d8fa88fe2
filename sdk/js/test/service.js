// Runs the real service, and servers on loopback that misbehave as a test tells them to.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "../dist/index.js";

export const PACKAGE = fileURLToPath(new URL("..", import.meta.url));
export const REPOSITORY = join(PACKAGE, "..", "..");
export const SDK_TOKEN = "sdk-token-for-the-tests";
const ADMIN_TOKEN = "admin-token-for-the-tests";
// Only a test that hangs waits this long.
export const PATIENCE = 60_000;

export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "evenhand-test-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function waitUntil(condition) {
  for (const deadline = Date.now() + PATIENCE; !(await condition()); await sleep(10)) {
    if (Date.now() > deadline) {
      throw new Error("the condition never held");
    }
  }
}

export class Service {
  #experiments = 0;

  static async start(...flags) {
    const service = new Service();
    service.folder = mkdtempSync(join(tmpdir(), "evenhand-test-"));
    process.env.EVENHAND_STATE_DIR = join(service.folder, "state");
    const binary = process.env.EVENHAND_ASSIGN ?? join(service.folder, "assign");
    if (!process.env.EVENHAND_ASSIGN) {
      execFileSync("go", ["build", "-o", binary, "./cmd/assign"], { cwd: REPOSITORY });
    }
    // The developer's own settings must not point the tests at real stores.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("EVENHAND_"));
    const env = { ...Object.fromEntries(inherited), EVENHAND_ADMIN_TOKEN: ADMIN_TOKEN, EVENHAND_SDK_TOKEN: SDK_TOKEN };
    const users = ["--users", join(service.folder, "users.yaml")];
    const newToken = ["token", "pages", "--role", "browser", ...users];
    service.browserToken = execFileSync(binary, newToken, { env, encoding: "utf8" }).trim();
    const command = ["serve", "--listen", "127.0.0.1:0", "--data", join(service.folder, "data"), ...users, ...flags];
    service.process = spawn(binary, command, { env, stdio: ["ignore", "ignore", "pipe"] });
    for await (const line of createInterface({ input: service.process.stderr })) {
      service.url = /url=(http:\S+)/.exec(line)?.[1];
      if (service.url) {
        break;
      }
    }
    service.process.stderr.resume();
    return service;
  }

  async stop() {
    this.process.kill();
    await once(this.process, "exit");
    rmSync(this.folder, { recursive: true, force: true });
  }

  async call(method, path, body = {}) {
    const sent = method === "GET" ? undefined : JSON.stringify(body);
    const reply = await fetch(this.url + path, { method, body: sent, headers: { "X-API-Key": ADMIN_TOKEN } });
    if (!reply.ok) {
      throw new Error(await reply.text());
    }
    return reply.json();
  }

  /** Starts an experiment whose metric `spent` sums the outcome named like the experiment. */
  async launch(definition = {}, key = `test-${this.#experiments++}`) {
    await this.call("PUT", `/v1/experiments/${key}`, {
      variants: [{ key: "control" }, { key: "treatment" }],
      model: { label: { outcome: "chargeback" } },
      metrics: [{ name: "spent", kind: "sum", outcome: key }],
      ...definition,
    });
    await this.call("POST", `/v1/experiments/${key}/start`);
    return key;
  }

  async report(key) {
    const report = await this.call("POST", `/v1/experiments/${key}/reports`);
    return {
      ...report,
      total: (field) => report.variants.reduce((sum, variant) => sum + (variant[field] ?? 0), 0),
      value: (metric, variant) => report.metrics.find(({ name }) => name === metric).values[variant].value,
      lost: report.health.find(({ check }) => check === "lost_events").count ?? 0,
    };
  }

  async connect(t, options = {}, url = this.url) {
    const client = await Client.connect(url, { token: SDK_TOKEN, timeout: PATIENCE, warn: () => {}, ...options });
    t.after(() => client.close(0));
    return client;
  }
}

/** Serves `snapshot`, and accepts events until `answer` is replaced. That returns a status and a body, or nothing. */
export async function mockService(t, snapshot) {
  const mock = { snapshot, polls: 0, posts: 0, events: [] };
  mock.accept = (body) => {
    const events = body.trim().split("\n").map(JSON.parse);
    mock.events.push(...events);
    return [200, { accepted: events.length }];
  };
  mock.answer = mock.accept;
  const server = createServer(async (request, response) => {
    const isPoll = request.method === "GET";
    mock[isPoll ? "polls" : "posts"]++;
    const [status, body] = isPoll ? [200, mock.snapshot] : (mock.answer(await text(request), request) ?? []);
    if (status !== undefined) {
      response.writeHead(status).end(JSON.stringify(body));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  mock.url = `http://127.0.0.1:${server.address().port}`;
  return mock;
}
