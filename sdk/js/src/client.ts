// The client's public calls in Node.

import { type Hash, loadHash } from "./buckets.js";
import * as events from "./events.js";
import { Follower } from "./follower.js";
import { LocalDecider } from "./local.js";
import { Losses } from "./losses.js";
import { ProcessSender } from "./process-sender.js";
import { EventQueue } from "./queue.js";
import { fallbackDecision } from "./remote.js";
import { throttled } from "./retry.js";
import { Failure, type Json } from "./service.js";
import { checkSettings, Tracker } from "./tracker.js";
import { Transport } from "./transport.js";
import type * as types from "./types.js";
import type { Attributes, Decision, Id, Prediction } from "./types.js";
import { flatten, identifier, members } from "./values.js";

// With these reasons, the service might have enrolled the unit.
const UNANSWERED = ["unavailable", "unauthorized", "closed"];
const BATCH_LENGTH = 512 << 10;
// Awaiting a decision does not let the event loop run, so a batch job would neither send events nor hear of a change.
const DECISIONS_IN_A_TURN = 256;

/** A client of the Evenhand service. Only `connect` throws. */
export class Client extends Tracker<ProcessSender, types.OutcomeOptions> {
  readonly #local: LocalDecider;
  readonly #follower: Follower;
  #localDecisions = 0;

  private constructor(url: string, options: types.ClientOptions, hash: Hash) {
    const { timeout = 500, queueSize = 200_000 } = options;
    checkSettings(timeout, queueSize);
    const queue = new EventQueue(queueSize, BATCH_LENGTH, throttled(options.warn ?? console.warn), new Losses());
    super(new ProcessSender(queue, new Transport(url, options.token)), timeout);
    this.#local = new LocalDecider(hash, (event, subject) => this.push(event, subject));
    this.#follower = new Follower(this.sender.service, this.#local, queue.warn);
  }

  /** Fetches the first snapshot, or fails. From then on the client follows changes, until it is closed. */
  static async connect(url: string, options: types.ClientOptions = {}): Promise<Client> {
    const client = new Client(url, options, await loadHash());
    try {
      await client.#follower.poll();
    } catch (error) {
      if (!options.offlineStart) {
        client.sender.service.close();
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
      const decision = this.queue.isClosed ? undefined : this.#local.decide(experiment, id, flat, log);
      if (decision !== undefined) {
        if (++this.#localDecisions % DECISIONS_IN_A_TURN === 0) {
          await this.sender.keepUp(this.timeout);
        }
        return decision;
      }
      return await this.askForDecision(experiment, id, flat, log);
    } catch (error) {
      return this.decisionAfter(error, experiment, id, options);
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
      return await this.ask("/v1/interleave", members(question, flatten(attributes)), (reply) => readBlend(reply, own));
    } catch (error) {
      const reason = this.fallBack(error);
      const [variant = fallback, ranking] = lists.find(([key]) => key === fallback) ?? lists[0] ?? [];
      if (reason === "unavailable") {
        // The service may have logged a blend, whose teams would be credited with the fallback's clicks.
        const unshown = fallbackDecision(experiment, String(unit), variant, reason);
        this.log({ experiment }, () => events.prediction(unshown, request, { items: [], fallback: true }));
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
      this.lose({}, "they had an invalid decision", "decision: must be what assign gave, once awaited");
    } else if (decision.enrolled) {
      this.log({ experiment: decision.experiment }, () => events.prediction(decision, request, asPrediction(answer)));
    } else if (UNANSWERED.includes(decision.reason)) {
      this.lose({ experiment: decision.experiment }, `they were predictions with no decision (${decision.reason})`);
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

  /** Queues a unit's attributes. They stand in for the segments that a later exposure lacks. */
  profile(unit: Id, attributes: Attributes, time?: Date): void {
    this.log(undefined, () => events.profile(unit, attributes, time));
  }

  override close(timeout?: number): Promise<boolean> {
    this.#follower.stop();
    return super.close(timeout);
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
