// The client's public calls.

import { type Hash, loadHash } from "./buckets.js";
import * as events from "./events.js";
import { setBusy } from "./exit.js";
import { Follower } from "./follower.js";
import { LocalDecider } from "./local.js";
import type { Subject } from "./losses.js";
import { EventQueue } from "./queue.js";
import { fallbackDecision, Remote, readDecision, reasonOf } from "./remote.js";
import { throttled, type Warn } from "./retry.js";
import { Sender } from "./sender.js";
import { Failure, type Json, Transport } from "./transport.js";
import type * as types from "./types.js";
import type { Attributes, Decision, Id, Prediction } from "./types.js";
import { flatten, Invalid, identifier, members, optionalIdentifier } from "./values.js";

// With these reasons, the service might have enrolled the unit.
const UNANSWERED = ["unavailable", "unauthorized", "closed"];
const FLUSH_TIMEOUT = 10_000;
// Awaiting a decision does not let the event loop run, so a batch job would neither send events nor hear of a change.
const DECISIONS_IN_A_TURN = 256;

/** A client of the Evenhand service. Only `connect` throws. */
export class Client {
  readonly #transport: Transport;
  readonly #warn: Warn;
  readonly #queue: EventQueue;
  readonly #sender: Sender;
  readonly #local: LocalDecider;
  readonly #remote: Remote;
  readonly #follower: Follower;
  readonly #timeout: number;
  #localDecisions = 0;
  #droppedBefore = 0;

  private constructor(url: string, options: types.ClientOptions, hash: Hash) {
    const { timeout = 500, queueSize = 200_000 } = options;
    if (!(timeout > 0 && timeout < 2 ** 31 && queueSize >= 1)) {
      throw new RangeError("timeout and queueSize must be positive numbers");
    }
    this.#timeout = timeout;
    this.#transport = new Transport(url, options.token);
    this.#warn = throttled(options.warn ?? console.warn);
    this.#queue = new EventQueue(queueSize, this.#warn);
    this.#sender = new Sender(this.#queue, this.#transport, this.#warn);
    this.#local = new LocalDecider(hash, (event, subject) => this.#push(event, subject));
    this.#remote = new Remote(this.#transport, timeout);
    this.#follower = new Follower(this.#transport, this.#local, this.#warn);
  }

  /** Fetches the first snapshot, or fails. From then on the client follows changes, until it is closed. */
  static async connect(url: string, options: types.ClientOptions = {}): Promise<Client> {
    const client = new Client(url, options, await loadHash());
    try {
      await client.#follower.poll();
    } catch (error) {
      if (!options.offlineStart) {
        client.#transport.close();
        throw new Error(`evenhand: cannot fetch the experiments: ${(error as Error).message}`);
      }
    }
    void client.#follower.follow();
    return client;
  }

  /**
   * Decides, in process where it can, and logs the exposure of an enrolled unit. Call it where the variant takes effect.
   * On any failure it gives the fallback, not enrolled, with the reason.
   */
  async assign(
    experiment: string,
    unit: Id,
    attributes?: Attributes,
    options?: types.AssignOptions,
  ): Promise<Decision> {
    let id = "";
    try {
      id = identifier("unit", unit);
      const flat = flatten(attributes);
      const log = options?.log !== false;
      const decision = this.#queue.isClosed ? undefined : this.#local.decide(experiment, id, flat, log);
      if (decision !== undefined) {
        if (++this.#localDecisions % DECISIONS_IN_A_TURN === 0) {
          await this.#sender.keepUp(this.#timeout);
        }
        return decision;
      }
      const question = members({ experiment, unit: id, log }, flat);
      return await this.#ask("/v1/assign", question, (reply) => readDecision(reply, id));
    } catch (error) {
      return fallbackDecision(experiment, id, options?.fallback ?? "control", this.#fallBack(error));
    }
  }

  /** Has the service blend two variants' rankings, and log the list. On any failure it gives the fallback's ranking. */
  async interleave<Item extends Id>(
    experiment: string,
    unit: Id,
    request: Id,
    rankings: Readonly<Record<string, readonly Item[]>>,
    { attributes, length, fallback = "control" }: types.InterleaveOptions = {},
  ): Promise<types.Blend<Item>> {
    const lists = Object.entries(rankings ?? {});
    try {
      const texts = lists.map(([variant, items]) => [variant, items.map((item) => identifier("items", item))]);
      const ids = { unit: identifier("unit", unit), request: identifier("request", request) };
      const question = { experiment, ...ids, length, rankings: Object.fromEntries(texts) };
      const own = lists.flatMap(([, items]) => items);
      return await this.#ask("/v1/interleave", members(question, flatten(attributes)), (reply) =>
        readBlend(reply, own),
      );
    } catch (error) {
      const reason = this.#fallBack(error);
      const [variant = fallback, ranking] = lists.find(([key]) => key === fallback) ?? lists[0] ?? [];
      if (reason === "unavailable") {
        // The service may have logged a blend, whose teams would be credited with the fallback's clicks.
        const unshown = fallbackDecision(experiment, String(unit), variant, reason);
        this.#log({ experiment }, () => events.prediction(unshown, request, { items: [], fallback: true }));
      }
      const items = Array.from(ranking ?? []).slice(0, length);
      return { items, teams: items.map(() => null), enrolled: false, reason };
    }
  }

  /**
   * Queues a model's answer: a score, or a Prediction. Where the experiment has no model it may have none, and only
   * names the request. It does nothing for a unit that is not enrolled.
   */
  predicted(decision: Decision, request: Id | undefined, answer: number | Prediction = {}): void {
    if (typeof decision?.enrolled !== "boolean") {
      this.#lose({}, "they had an invalid decision", "decision: must be what assign gave, once awaited");
    } else if (decision.enrolled) {
      this.#log({ experiment: decision.experiment }, () => events.prediction(decision, request, asPrediction(answer)));
    } else if (UNANSWERED.includes(decision.reason)) {
      this.#lose({ experiment: decision.experiment }, `they were predictions with no decision (${decision.reason})`);
    }
  }

  /** Queues each variant's answer: that of the decision's own as served, and the others as shadows. */
  predictedAll(
    decision: Decision,
    request: Id,
    answers: Readonly<Record<string, number | Prediction>>,
    shared: Prediction = {},
  ): void {
    const time = new Date();
    for (const [variant, answer] of Object.entries(answers ?? {})) {
      const shadow = variant === decision?.variant ? undefined : variant;
      this.predicted(decision, request, { time, ...shared, ...asPrediction(answer), shadow });
    }
  }

  /** Queues an outcome, such as a label or a purchase. With a `request`, the unit may be null. */
  track(name: string, unit: Id | null, ...rest: [value?: number | boolean, options?: types.OutcomeOptions]): void {
    // A value that is left out is 1. One that is given as undefined is an amount that the caller does not know.
    const [value = 1, given = {}] = rest;
    const options = rest.length > 0 && rest[0] === undefined ? { ...given, noAmount: true } : given;
    let subject: Subject | undefined; // without a valid name, it would have been in no report
    try {
      subject = { outcome: identifier("name", name) };
      this.#push(events.outcome(name, unit, value, options), subject, optionalIdentifier("id", options.id));
    } catch (error) {
      this.#loseInvalid(subject, error);
    }
  }

  /** Queues that two ids are one person, in either order, as when a visitor logs in. */
  alias(unit: Id, alias: Id, time?: Date): void {
    this.#log(undefined, () => events.alias(unit, alias, time));
  }

  /** Queues a unit's attributes. They stand in for the segments that a later exposure lacks. */
  profile(unit: Id, attributes: Attributes, time?: Date): void {
    this.#log(undefined, () => events.profile(unit, attributes, time));
  }

  /** Delivers what is queued. It gives false if some is undelivered, or an event was dropped since the last flush. */
  async flush(timeout = FLUSH_TIMEOUT): Promise<boolean> {
    const isDelivered = await this.#sender.flush(timeout);
    const { dropped } = this.#queue.stats();
    const hasDropped = dropped > this.#droppedBefore;
    this.#droppedBefore = dropped;
    return isDelivered && !hasDropped;
  }

  /** Flushes, and ends the use of the client. It gives what `flush` does. */
  async close(timeout = FLUSH_TIMEOUT): Promise<boolean> {
    this.#queue.isClosed = true;
    this.#follower.stop();
    this.#sender.stop();
    const isWhole = await this.flush(timeout);
    this.#transport.close();
    this.#sender.leaveWord();
    setBusy(this.#sender, false);
    return isWhole;
  }

  stats(): types.Stats {
    return this.#queue.stats();
  }

  #ask<T>(route: string, question: string, read: (reply: Json) => T): Promise<T> {
    if (this.#queue.isClosed) {
      throw new Failure("the client is closed");
    }
    return this.#remote.ask(route, question, read);
  }

  /** Returns the reason. */
  #fallBack(error: unknown): string {
    const reason = this.#queue.isClosed ? "closed" : reasonOf(error);
    this.#warn(`serving the fallback (${reason})`, error);
    return reason;
  }

  /** An invalid event is reported as lost only if it has a subject. */
  #log(subject: Subject | undefined, write: () => string): void {
    try {
      this.#push(write(), subject ?? {});
    } catch (error) {
      this.#loseInvalid(subject, error);
    }
  }

  #push(event: string, subject: Subject, id?: string): boolean {
    const isQueued = this.#queue.push(event, subject, id);
    this.#sender.wake();
    return isQueued;
  }

  #loseInvalid(subject: Subject | undefined, error: unknown): void {
    this.#lose(subject, error instanceof Invalid ? `they had an invalid ${error.field}` : "they were invalid", error);
  }

  #lose(subject: Subject | undefined, cause: string, detail: unknown = cause): void {
    this.#queue.lose(subject, cause, detail);
    this.#sender.wake();
  }
}

function asPrediction(answer: number | Prediction): Prediction {
  return typeof answer === "object" && answer !== null ? answer : { score: answer };
}

/** The service answers with text, and the caller gets its own ids back. */
function readBlend<Item extends Id>(reply: Json, own: Item[]): types.Blend<Item> {
  const byText = new Map(own.map((item) => [String(item), item]));
  if (!Array.isArray(reply.items) || !reply.items.every((item) => byText.has(item))) {
    throw new Failure("the reply is not a blend");
  }
  const { teams, enrolled, reason } = reply as unknown as types.Blend<Item>;
  return { items: reply.items.map((item) => byText.get(item) as Item), teams, enrolled, reason };
}
