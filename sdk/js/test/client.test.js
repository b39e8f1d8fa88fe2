import assert from "node:assert/strict";
import { after, test } from "node:test";
import { OpenFeature } from "@openfeature/server-sdk";
import { Client } from "../dist/index.js";
import { EvenhandProvider } from "../dist/openfeature.js";
import { mockService, PATIENCE, SDK_TOKEN, Service, waitUntil } from "./service.js";

const service = await Service.start();
after(() => service.stop());

async function behindAMock(t, options = {}) {
  const key = await service.launch();
  const mock = await mockService(t, await service.call("GET", "/v1/snapshot"));
  return { key, mock, client: await service.connect(t, options, mock.url) };
}

test("the report is that of asking the service", async (t) => {
  const key = await service.launch({ segments: ["tier"], eligibility: "user.age >= 18", traffic: 0.8 });
  const client = await service.connect(t);
  const requests = Array.from({ length: 600 }, (_, unit) => ({
    experiment: key,
    unit,
    attributes: { user: { age: unit % 40 }, tier: [1, "é", true][unit % 3] },
  }));
  const decide = ({ unit, attributes }) => client.assign(key, unit, attributes);
  const decisions = await Promise.all([...requests, ...requests].map(decide));
  assert.ok(await client.flush(PATIENCE));
  assert.equal(client.stats().sent, decisions.filter(({ enrolled }) => enrolled).length / 2);
  const local = await service.report(key);

  const asked = await service.call("POST", "/v1/assignments", { requests });
  const outcomeOf = ({ variant, reason }) => [variant, reason];
  assert.deepEqual(decisions.slice(0, 600).map(outcomeOf), asked.decisions.map(outcomeOf));
  const { variants, segments } = await service.report(key);
  assert.deepEqual([local.variants, local.segments], [variants, segments]);
  assert.equal(segments.length, 3);
});

test("every kind of event reaches the report", async (t) => {
  const gifts = { name: "gifts", kind: "sum", outcome: "gift sale", where: "order.id == 9007199254740993" };
  const key = await service.launch({ metrics: [gifts], segments: ["tier"] });
  const client = await service.connect(t);
  client.profile("visitor", { tier: "gold" });
  const decision = await client.assign(key, "visitor");
  client.predicted(decision, key, { score: 0.9, fallback: true, attributes: { at: new Date() } });
  client.track("chargeback", null, true, { request: key });
  for (const id of [9007199254740993n, 9007199254740992n, 9007199254740993n]) {
    client.track("gift sale", "account", 5, { id, attributes: { order: { id } } });
  }
  client.alias("account", "visitor");
  assert.ok(await client.close(PATIENCE));
  const report = await service.report(key);
  const values = ["gifts", "accuracy", "fallback_rate"].map((metric) => report.value(metric, decision.variant));
  assert.deepEqual([...values, report.segments[0].value], [5, 1, 1, "gold"]);
  assert.equal((await client.assign(key, "visitor")).reason, "closed");
});

test("shadows are listed and logged, and blends give back the caller's ids", async (t) => {
  const shadowed = await service.launch({ design: { kind: "shadow" } });
  const blended = await service.launch({ design: { kind: "interleaving", outcome: "hit" }, model: null, metrics: [] });
  const client = await service.connect(t);
  const decision = await client.assign(shadowed, "u");
  assert.deepEqual(decision.shadows, [{ variant: "treatment", payload: null, threshold: 0.5 }]);
  client.predictedAll(decision, "r", { control: 0.1, treatment: { score: 0.9 } });
  const blend = await client.interleave(blended, "u", 7, { control: [1, 2, 3], treatment: [1, 3, 4] });
  assert.deepEqual([blend.items.toSorted(), blend.teams[blend.items.indexOf(3)]], [[1, 2, 3], "treatment"]);
  client.track("hit", "u", 1, { request: 7, item: 3 });
  assert.ok(await client.flush(PATIENCE));
  assert.equal((await service.report(shadowed)).value("positive_rate", "treatment"), 1);
  assert.equal((await service.report(blended)).value("preference", "treatment"), 1);
});

test("changes are followed, and a unit is logged again in a new phase", async (t) => {
  const key = await service.launch();
  const client = await service.connect(t);
  await client.assign(key, "u");
  await service.call("POST", `/v1/experiments/${key}/restart`);
  await waitUntil(async () => (await client.assign(key, "u")).phase === 2);
  assert.ok(await client.flush(PATIENCE));
  assert.equal((await service.report(key)).total("units"), 1);
});

test("what needs the service is asked of it, and a bad call falls back", async (t) => {
  const sticky = await service.launch({ sticky: true });
  const patterned = await service.launch({ eligibility: 'os matches "^ios"' });
  const client = await service.connect(t);
  const invalid = ["", 1.5, 2 ** 53, "\ud800", "é".repeat(129), undefined].map((unit) => [
    "invalid_request",
    sticky,
    unit,
  ]);
  for (const [reason, ...call] of [
    ["assigned", sticky, "u"],
    ["sticky", sticky, "u"],
    ...Array(4).fill(["unknown_experiment", "missing", "u"]),
    ...invalid,
    ["invalid_request", patterned, "u", new Map([["os", "ios"]])],
    ["invalid_request", patterned, "u", Promise.resolve({ os: "ios" })],
    ["assigned", patterned, "u", { toJSON: () => ({ os: { toJSON: () => "ios" } }) }],
    ["assigned", patterned, "u", { os: "ios 17" }],
    ["ineligible", patterned, "u", { os: "tv" }],
  ]) {
    assert.equal((await client.assign(...call)).reason, reason, String(call));
  }
});

test("an event that is invalid or refused is dropped alone, and reported", async (t) => {
  const key = await service.launch();
  const client = await service.connect(t);
  const decision = await client.assign(key, "u");
  const bad = { 0: { score: 0.5, shadow: "no such variant" }, 20: Number.NaN, 40: {}, 59: null };
  for (let request = 0; request < 60; request++) {
    client.predicted(decision, request, request in bad ? bad[request] : 0.5);
  }
  assert.equal(await client.flush(PATIENCE), false);
  assert.deepEqual(client.stats(), { queued: 0, sent: 57, dropped: 4 });
  const report = await service.report(key);
  assert.deepEqual([report.total("predictions"), report.lost], [56, 4]);
});

test("it keeps deciding while the service is away or behind", async (t) => {
  const { key, mock, client } = await behindAMock(t);
  mock.answer = () => [503, {}];
  const expected = await client.assign(key, "u");
  for (const snapshot of [{ ...mock.snapshot, revision: 0, experiments: [] }, "<html>"]) {
    const polls = mock.polls;
    mock.snapshot = snapshot;
    await waitUntil(() => mock.polls >= polls + 2);
    assert.deepEqual(await client.assign(key, "u"), expected);
  }
  assert.equal(await client.flush(100), false);
  mock.answer = mock.accept;
  await waitUntil(() => mock.events.length === 1);
});

test("a silent service costs a few timeouts, and a blend that never came is voided", async (t) => {
  const { mock, client } = await behindAMock(t, { timeout: 250 });
  mock.answer = (body, request) => (request.url === "/v1/events" ? mock.accept(body) : undefined);
  for (let unit = 0; unit < 50; unit++) {
    const { variant, reason } = await client.assign("unknown here", unit, {}, { fallback: "old" });
    assert.deepEqual([variant, reason], ["old", "unavailable"]);
  }
  assert.ok(mock.posts < 10);
  assert.deepEqual((await client.interleave("e", "u", 7, { treatment: [2], control: [1] })).items, [1]);
  assert.ok(await client.flush(PATIENCE));
  assert.deepEqual([mock.events[0].request, mock.events[0].fallback], ["7", true]);
});

test("a full queue keeps the oldest, and a batch that is too large is split", async (t) => {
  const { mock, client } = await behindAMock(t, { queueSize: 10 });
  mock.answer = (body) => (body.length > 400 ? [413, {}] : mock.accept(body));
  for (let unit = 0; unit < 25; unit++) {
    client.track("click", unit);
  }
  assert.equal(await client.flush(PATIENCE), false);
  assert.deepEqual(
    mock.events.map((event) => event.unit ?? event.value),
    [..."0123456789", 15],
  );
});

test("the next client reports what one closed with", async (t) => {
  const { mock, client } = await behindAMock(t);
  mock.answer = () => undefined;
  client.track("click", "u");
  assert.equal(await client.close(100), false);
  mock.answer = mock.accept;
  const later = await service.connect(t, {}, mock.url);
  later.track("buy", "u");
  assert.ok(await later.close(PATIENCE));
  assert.deepEqual(
    mock.events.map(({ type, outcome }) => outcome ?? type),
    ["outcome", "click"],
  );
});

test("connecting fails loudly, unless it may start offline, and never shows the token", async (t) => {
  await assert.rejects(Client.connect(service.url, { token: "wrong" }), /cannot fetch the experiments: HTTP 401/);
  await assert.rejects(Client.connect("localhost:8080"), /url: must look like/);
  const mock = await mockService(t, "<html>");
  mock.answer = (_, request) => [401, { error: { message: request.headers.authorization } }];
  const warnings = [];
  const client = await service.connect(t, { offlineStart: true, warn: (line) => warnings.push(line) }, mock.url);
  assert.equal((await client.assign("e", "u")).reason, "unauthorized");
  assert.match(warnings.join(), /Bearer \[token\]/);
  assert.ok(!warnings.join().includes(SDK_TOKEN));
});

test("OpenFeature logs no exposure for a value of another type", async (t) => {
  const variants = ["control", "treatment"].map((key) => ({ key, payload: { model: key } }));
  const key = await service.launch({ variants, eligibility: 'country == "US"' });
  const client = await service.connect(t);
  await OpenFeature.setProviderAndWait(new EvenhandProvider(client));
  const flags = OpenFeature.getClient();
  const context = { targetingKey: "u", country: "US" };
  assert.equal((await flags.getBooleanDetails(key, false, context)).errorCode, "TYPE_MISMATCH");
  assert.equal((await flags.getObjectDetails("missing", {}, context)).errorCode, "FLAG_NOT_FOUND");
  assert.equal((await flags.getObjectDetails(key, {}, {})).errorCode, "TARGETING_KEY_MISSING");
  assert.deepEqual(client.stats(), { queued: 0, sent: 0, dropped: 0 });

  const { value, variant, reason } = await flags.getObjectDetails(key, {}, context);
  assert.deepEqual([value, reason], [{ model: variant }, "SPLIT"]);
  flags.track(key, context, { value: 12.5, plan: "pro" });
  await waitUntil(() => client.stats().sent === 2);
  assert.equal((await service.report(key)).value("spent", variant), 12.5);
});

test("a batch job that only awaits decisions loses none of its exposures", async (t) => {
  const { key, mock, client } = await behindAMock(t, { queueSize: 1000 });
  for (let unit = 0; unit < 5000; unit++) {
    await client.assign(key, unit);
  }
  assert.ok(await client.flush(PATIENCE));
  assert.equal(mock.events.length, 5000);
});

test("an undefined value is no amount, and a logger that fails harms nothing", async (t) => {
  const { mock, client } = await behindAMock(t, { warn: assert.fail });
  client.track("buy", "u");
  client.track("buy", "u", undefined);
  client.track("buy", "u", Number.NaN);
  await client.flush(PATIENCE);
  assert.deepEqual(
    mock.events.map((event) => event.no_amount ?? event.type),
    ["outcome", true, "loss"],
  );
});
