// The calls that a client has both in Node and in a page.

import * as events from "./events.js";
import type { Subject } from "./losses.js";
import type { EventQueue } from "./queue.js";
import { fallbackDecision, Remote, readDecision, reasonOf } from "./remote.js";
import type { Sender } from "./sender.js";
import { Failure, type Json } from "./service.js";
import type * as types from "./types.js";
import type { Decision, Id } from "./types.js";
import { type Flat, Invalid, identifier, members, optionalIdentifier } from "./values.js";

const FLUSH_TIMEOUT = 10_000;

export function checkSettings(timeout: number, queueSize: number): void {
  if (!(timeout > 0 && timeout < 2 ** 31 && queueSize >= 1)) {
    throw new RangeError("timeout and queueSize must be positive numbers");
  }
}

export abstract class Tracker<OwnSender extends Sender, OutcomeOptions extends types.OutcomeOptions> {
  protected readonly queue: EventQueue;
  readonly #remote: Remote;
  #droppedBefore = 0;

  protected constructor(
    protected readonly sender: OwnSender,
    protected readonly timeout: number,
  ) {
    this.queue = sender.queue;
    this.#remote = new Remote(sender.service, timeout);
  }

  /** Queues an outcome, such as a label or a purchase. With a `request`, the unit may be null. */
  track(name: string, unit: Id | null, ...rest: [value?: number | boolean, options?: OutcomeOptions]): void {
    // A value that is left out is 1. One that is given as undefined is an amount that the caller does not know.
    const value = rest[0] === undefined ? 1 : rest[0];
    const given: types.OutcomeOptions = rest[1] ?? {};
    const options = rest.length > 0 && rest[0] === undefined ? { ...given, noAmount: true } : given;
    let subject: Subject | undefined; // without a valid name, it would have been in no report
    try {
      subject = { outcome: identifier("name", name) };
      this.push(events.outcome(name, unit, value, options), subject, optionalIdentifier("id", options.id));
    } catch (error) {
      this.#loseInvalid(subject, error);
    }
  }

  /** Queues that two ids are one person, in either order, as when a visitor logs in. */
  alias(unit: Id, alias: Id, time?: Date): void {
    this.log(undefined, () => events.alias(unit, alias, time));
  }

  /** Delivers what is queued. It gives false if some is undelivered, or an event was dropped since the last flush. */
  async flush(timeout = FLUSH_TIMEOUT): Promise<boolean> {
    const isDelivered = await this.sender.flush(timeout);
    const { dropped } = this.queue.stats();
    const hasDropped = dropped > this.#droppedBefore;
    this.#droppedBefore = dropped;
    return isDelivered && !hasDropped;
  }

  /** Flushes, and ends the use of the client. It gives what `flush` does. */
  async close(timeout = FLUSH_TIMEOUT): Promise<boolean> {
    this.queue.isClosed = true;
    this.sender.stop();
    const isWhole = await this.flush(timeout);
    this.sender.close();
    return isWhole;
  }

  stats(): types.Stats {
    return this.queue.stats();
  }

  protected askForDecision(experiment: string, unit: string, attributes: Flat, log: boolean): Promise<Decision> {
    return this.ask("/v1/assign", members({ experiment, unit, log }, attributes), (reply) => readDecision(reply, unit));
  }

  protected ask<T>(route: string, question: string, read: (reply: Json) => T): Promise<T> {
    if (this.queue.isClosed) {
      throw new Failure("the client is closed");
    }
    return this.#remote.ask(route, question, read);
  }

  protected decisionAfter(error: unknown, experiment: string, unit: string, options?: types.AssignOptions): Decision {
    return fallbackDecision(experiment, unit, options?.fallback ?? "control", this.fallBack(error));
  }

  /** Returns the reason. */
  protected fallBack(error: unknown): string {
    const reason = this.queue.isClosed ? "closed" : reasonOf(error);
    this.queue.warn(`serving the fallback (${reason})`, error);
    return reason;
  }

  /** An invalid event is reported as lost only if it has a subject. */
  protected log(subject: Subject | undefined, write: () => string): void {
    try {
      this.push(write(), subject ?? {});
    } catch (error) {
      this.#loseInvalid(subject, error);
    }
  }

  protected push(event: string, subject: Subject, id?: string): boolean {
    const isQueued = this.queue.push(event, subject, id);
    this.sender.wake();
    return isQueued;
  }

  protected lose(subject: Subject | undefined, cause: string, detail: unknown = cause): void {
    this.queue.lose(subject, cause, detail);
    this.sender.wake();
  }

  #loseInvalid(subject: Subject | undefined, error: unknown): void {
    this.lose(subject, error instanceof Invalid ? `they had an invalid ${error.field}` : "they were invalid", error);
  }
}
