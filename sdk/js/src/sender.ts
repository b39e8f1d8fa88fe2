// Delivers queued events, in the background and on demand.

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { type Finisher, setBusy } from "./exit.js";
import { Leftovers } from "./losses.js";
import type { EventQueue } from "./queue.js";
import { pauseAfter, type Warn } from "./retry.js";
import { Failure, type Transport } from "./transport.js";

const SEND_INTERVAL = 500;
const REQUEST_TIMEOUT = 10_000;
const LONGEST_TIMER = 2 ** 31 - 1;
const BATCH_EVENTS = 5000;
const BATCH_EVENTS_AFTER_REFUSAL = 16;

export class Sender implements Finisher {
  readonly #leftovers: Leftovers;
  #hasForwardedLeftovers = false;
  #hasLeftWord = false;
  /** Settles when the deliveries that have been asked for are over. They take turns, since each removes what it sent. */
  #turn: Promise<unknown> = Promise.resolve();
  #background: "idle" | "waiting" | "hurried" | "sending" | "stopped" = "idle";
  #timer: NodeJS.Timeout | undefined;
  #failures = 0;

  constructor(
    private readonly queue: EventQueue,
    private readonly transport: Transport,
    private readonly warn: Warn,
  ) {
    this.#leftovers = new Leftovers(transport.url);
  }

  /** Sees to it that what was just queued, or lost, gets sent. */
  wake(): void {
    if (this.#background === "idle" || this.#background === "stopped") {
      setBusy(this, true);
    }
    if (this.#background === "idle") {
      this.#sendAfter(SEND_INTERVAL, "waiting");
    }
    if (this.#background === "waiting" && this.#failures === 0 && this.queue.hasBatch) {
      this.#sendAfter(0, "hurried");
    }
  }

  /** Returns whether everything queued so far was settled within so many milliseconds. */
  async flush(timeout: number): Promise<boolean> {
    const deadline = performance.now() + timeout;
    const ended = new AbortController();
    const expiry = sleep(Math.min(timeout, LONGEST_TIMER), false, { signal: ended.signal }).catch(() => false);
    const isDelivered = this.queue.isIdle || (await Promise.race([this.#deliverBy(deadline), expiry]));
    ended.abort();
    return isDelivered;
  }

  /** Lets the event loop run. If events come faster than they are sent, it waits up to so long for some to leave. */
  async keepUp(timeout: number): Promise<void> {
    await (this.queue.isHalfFull && this.#failures === 0 ? this.flush(timeout) : nextTurn());
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#background = "stopped";
  }

  leaveWord(): void {
    try {
      const notices = this.queue.abandoned();
      this.#hasLeftWord = notices !== "";
      this.#leftovers.keep(notices);
    } catch (error) {
      this.warn("no report will know of this loss", error);
    }
  }

  #sendAfter(pause: number, state: "waiting" | "hurried"): void {
    clearTimeout(this.#timer);
    this.#background = state;
    this.#timer = setTimeout(() => this.#sendInBackground(), pause).unref();
  }

  async #sendInBackground(): Promise<void> {
    this.#background = "sending";
    let pause = 0;
    try {
      await this.#deliverInTurn(Number.POSITIVE_INFINITY);
      this.#failures = 0;
    } catch (error) {
      pause = pauseAfter(++this.#failures, error, 5000);
      this.warn("cannot send events; they wait in the queue", error);
    }
    if (this.#background !== "sending") {
      return;
    }
    this.#background = "idle";
    setBusy(this, !this.queue.isIdle);
    if (!this.queue.isIdle) {
      this.#sendAfter(pause || (this.queue.hasBatch ? 0 : SEND_INTERVAL), "waiting");
    }
  }

  async #deliverBy(deadline: number): Promise<boolean> {
    for (let failures = 1; ; failures++) {
      try {
        await this.#deliverInTurn(deadline);
        return true;
      } catch (error) {
        const pause = pauseAfter(failures, error, 1000);
        if (performance.now() + pause >= deadline) {
          this.warn("some events are not delivered", error);
          return false;
        }
        await sleep(pause);
      }
    }
  }

  #deliverInTurn(deadline: number): Promise<void> {
    const delivery = this.#turn.then(() => this.#deliver(deadline));
    this.#turn = delivery.catch(() => {});
    return delivery;
  }

  async #deliver(deadline: number): Promise<void> {
    await this.#sendQueued(deadline);
    // Notices come second, so that they do not pile up while the service is away.
    this.queue.queueLossNotices();
    await this.#sendQueued(deadline);
    if (this.#hasLeftWord) {
      this.leaveWord();
    }
    if (!this.#hasForwardedLeftovers) {
      this.#hasForwardedLeftovers = true;
      await this.#leftovers.forward((notices) => this.#post(notices.split(/(?<=\n)/), deadline));
    }
  }

  /** Settles what is queued now, or throws an error that is worth a retry. */
  async #sendQueued(deadline: number): Promise<void> {
    const last = this.queue.lastSerial;
    let most = BATCH_EVENTS;
    for (let lines = this.queue.oldest(most, last); lines.length > 0; lines = this.queue.oldest(most, last)) {
      try {
        await this.#post(lines, deadline);
        this.queue.acknowledge(lines.length);
        most = Math.min(2 * most, BATCH_EVENTS);
      } catch (error) {
        most = this.#recover(error as Failure, lines.length);
      }
    }
  }

  async #post(lines: string[], deadline: number): Promise<void> {
    const timeout = Math.min(deadline - performance.now(), REQUEST_TIMEOUT);
    if (timeout <= 0) {
      throw new Failure("timed out");
    }
    // A flush keeps the process alive by its own timer.
    const reply = await this.transport.post("/v1/events", "application/x-ndjson", lines.join(""), timeout, true);
    if (reply.accepted !== lines.length) {
      throw new Failure(`the reply does not acknowledge the ${lines.length} events sent`);
    }
  }

  /** Drops the event at fault, if there is one, and returns the size of the next batch. */
  #recover(failure: Failure, batchSize: number): number {
    const { index, field } = failure.detail;
    if (typeof index === "number" && index >= 0 && index < batchSize) {
      this.queue.reject(index, `the service refused their ${field ?? "form"}`, failure);
      // Going on in small steps keeps many bad events from costing a whole batch each.
      return BATCH_EVENTS_AFTER_REFUSAL;
    }
    if (failure.status !== 413) {
      throw failure;
    }
    if (batchSize === 1) {
      this.queue.reject(0, "they were too large", failure);
    }
    return Math.max(1, batchSize >> 1); // a proxy's limit
  }
}
