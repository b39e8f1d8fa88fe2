// The expected decisions are those of the Go decider, on random experiments and attributes.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { bucket, loadHash } from "../dist/buckets.js";
import { LocalDecider } from "../dist/local.js";
import { flatten } from "../dist/values.js";
import { REPOSITORY } from "./service.js";

const CASES = Number(process.env.EVENHAND_CONFORMANCE_CASES ?? 50_000);
const hash = await loadHash();

/** Reads an integer that a number would round as a bigint. */
function parseExactly(line) {
  const marked = line.replace(/"(?:\\.|[^"\\])*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"bigint:${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith("bigint:") ? BigInt(value.slice(7)) : value,
  );
}

function asGoLogsIt({ name = "///", variant = "", period = 0, cluster = "", attributes = {}, ...event }) {
  const [, , experiment, phase] = name.split("/");
  const ofPhase = { experiment: event.experiment ?? experiment, phase: event.phase ?? Number(phase) };
  return { ...ofPhase, variant, period, cluster, segments: attributes };
}

function asThisClientHasIt({ unit, decision }) {
  const shadows = (decision.shadows ?? []).map((shadow) => ({ threshold: undefined, ...shadow }));
  return { unit, threshold: undefined, period: 0, block: 0, ...decision, shadows };
}

function check(world) {
  const sent = [];
  const lastLogged = new Map();
  const decider = new LocalDecider(
    hash,
    (members) => sent.push(JSON.parse(`{${members}}`)) > 0,
    () => world.now_us,
  );
  decider.use(world.snapshot);
  let checked = 0;
  for (const asked of world.cases) {
    sent.length = 0;
    const decision = decider.decide(asked.experiment, asked.unit, flatten(asked.attributes), true);
    if (decision === undefined && asked.may_ask) {
      assert.deepEqual(sent, []);
      continue;
    }
    const visit = (logged) => `${logged.experiment} ${asked.unit}`;
    const news = asked.logs.filter((logged) => lastLogged.get(visit(logged)) !== logged.cluster);
    for (const logged of news) {
      lastLogged.set(visit(logged), logged.cluster);
    }
    // The question is on both sides so that a failure shows it.
    const question = [world.snapshot.experiments.find(({ key }) => key === asked.experiment).eligibility, asked];
    const logs = sent.map(asGoLogsIt).reverse();
    assert.deepEqual([decision, logs, question], [asThisClientHasIt(asked), news, question]);
    assert.ok(
      sent.every(({ unit, time }) => unit === asked.unit && Date.parse(time) === Math.floor(world.now_us / 1e3)),
    );
    checked++;
  }
  return checked;
}

test("buckets", () => {
  for (const { unit, buckets } of JSON.parse(readFileSync(`${REPOSITORY}/bucketing/testdata/vectors.json`))) {
    for (const [scope, expected] of Object.entries(buckets)) {
      assert.equal(bucket(hash(scope), hash(unit)), expected);
    }
  }
});

test("decisions and their events", async (t) => {
  const command = ["run", "./internal/testkit/conformance/write", "-cases", CASES];
  const writer = spawn("go", command, { cwd: REPOSITORY, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => writer.stdout.destroy());
  let checked = 0;
  for await (const line of createInterface({ input: writer.stdout })) {
    checked += check(parseExactly(line));
  }
  assert.ok(checked > 0.9 * CASES, `only ${checked} were decided in process`);
});
