// Plays the visits on its input through the Node client, to the service that its argument names.

import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { Client } from "evenhand";

const client = await Client.connect(process.argv[2], { timeout: 60_000 });
for (const visit of await json(process.stdin)) {
  const { Unit: unit, Request: request } = visit;
  const decision = await client.assign("e", unit, { country: visit.Country, age: visit.Age, member: visit.Member });
  client.predictedAll(decision, request, visit.Scores);
  client.track("label", null, visit.Label, { request });
  if (visit.Spent) {
    client.alias(unit, visit.Account);
    client.track("purchase", visit.Account, visit.Spent, { id: request, attributes: { gift: visit.Gift } });
  }
}
assert.ok(await client.close(60_000), "events were lost");
