// Times the client's decisions beside GrowthBook's, which logs nothing. Prints nanoseconds for each.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { GrowthBookClient } from "@growthbook/growthbook";
import { Client } from "../dist/index.js";

const [url, rounds] = process.argv.slice(2);
const POPULATION = 100_000;
const COUNTRIES = ["US", "CA", "GB", "DE"];

const condition = { country: { $in: COUNTRIES }, age: { $gte: 18 }, plan: "pro" };
const rule = { condition, variations: ["control", "treatment"], weights: [0.5, 0.5], hashVersion: 2 };
const peer = new GrowthBookClient().initSync({ payload: { features: { e: { defaultValue: "", rules: [rule] } } } });
const client = await Client.connect(url, { queueSize: 4 * POPULATION });

/** Passes through JSON, as the ids of requests do, so that each is one flat text. */
function people() {
  const person = (_, i) => ({ id: randomUUID(), country: COUNTRIES[i % 4], age: 18 + (i % 60), plan: "pro" });
  return JSON.parse(JSON.stringify(Array.from({ length: POPULATION }, person)));
}

function passOfPeer(everyone) {
  for (const { id, country, age, plan } of everyone) {
    assert.ok(peer.evalFeature("e", { attributes: { id, country, age, plan } }).value);
  }
}

async function passOfClient(everyone) {
  for (const { id, country, age, plan } of everyone) {
    assert.ok((await client.assign("e", id, { country, age, plan })).enrolled);
  }
}

async function time(pass, everyone) {
  const began = performance.now();
  await pass(everyone);
  const nanoseconds = (1e6 * (performance.now() - began)) / POPULATION;
  assert.ok(await client.flush(60_000));
  return nanoseconds;
}

const returning = people();
const sides = [[], [], []];
for (let round = 0; round < Number(rounds); round++) {
  await time(passOfClient, returning);
  sides[0].push(await time(passOfPeer, returning));
  sides[1].push(await time(passOfClient, returning));
  sides[2].push(await time(passOfClient, people()));
}
console.log(...sides.map((times) => times.toSorted((a, b) => a - b)[times.length >> 1]));
await client.close();
