// Delivers queued events, in the background and on demand.

import type { EventQueue } from "./queue.js";
import { pauseAfter, sleep } from "./retry.js";
import { Failure, type Service } from "./service.js";

const SEND_INTERVAL = 500;
const REQUEST_TIMEOUT = 10_000;
const LONGEST_TIMER = 2 ** 31 - 1;
const BATCH_EVENTS = 5000;
const BATCH_EVENTS_AFTER_REFUSAL = 16;

type Timer = ReturnType<typeof setTimeout>;

export abstract class Sender {
  /** Those of the background, in a row. */
  protected failures = 0;
  /** Settles when the deliveries that have been asked for are over. They take turns, since each removes what it sent. */
  #turn: Promise<unknown> = Promise.resolve();
  #background: "idle" | "waiting" | "hurried" | "sending" | "stopped" = "idle";
  #timer: Timer | undefined;

  constructor(
    readonly queue: EventQueue,
    readonly service: Service,
  ) {}

  /** Sees to it that what was just queued, or lost, gets sent. */
  wake(): void {
    if (this.#background === "idle" || this.#background === "stopped") {
      this.setBusy(true);
    }
    if (this.#background === "idle") {
      this.#sendAfter(SEND_INTERVAL, "waiting");
    }
    if (this.#background === "waiting" && this.failures === 0 && this.queue.hasBatch) {
      this.#sendAfter(0, "hurried");
    }
  }

  /** Returns whether everything queued so far was settled within so many milliseconds. */
  async flush(timeout: number): Promise<boolean> {
    const deadline = performance.now() + timeout;
    const ended = new AbortController();
    const expiry = sleep(Math.min(timeout, LONGEST_TIMER), ended.signal).then(() => false);
    const isDelivered = this.queue.isIdle || (await Promise.race([this.#deliverBy(deadline), expiry]));
    ended.abort();
    return isDelivered;
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#background = "stopped";
  }

  /** Does what it can for the events that a last flush has left. */
  abstract close(): void;

  /** Settles what is due now, or throws an error that is worth a retry. Two calls never overlap. */
  protected abstract deliver(deadline: number): Promise<void>;

  /** Hears whether there is something to send. */
  protected setBusy(_: boolean): void {}

  protected setBackgroundTimer(work: () => void, pause: number): Timer {
    return setTimeout(work, pause);
  }

  #sendAfter(pause: number, state: "waiting" | "hurried"): void {
    clearTimeout(this.#timer);
    this.#background = state;
    this.#timer = this.setBackgroundTimer(() => this.#sendInBackground(), pause);
  }

  async #sendInBackground(): Promise<void> {
    this.#background = "sending";
    let pause = 0;
    try {
      await this.#deliverInTurn(Number.POSITIVE_INFINITY);
      this.failures = 0;
    } catch (error) {
      pause = pauseAfter(++this.failures, error, 5000);
      this.queue.warn("cannot send events; they wait in the queue", error);
    }
    if (this.#background !== "sending") {
      return;
    }
    this.#background = "idle";
    this.setBusy(!this.queue.isIdle);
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
          this.queue.warn("some events are not delivered", error);
          return false;
        }
        await sleep(pause);
      }
    }
  }

  #deliverInTurn(deadline: number): Promise<void> {
    const delivery = this.#turn.then(() => this.deliver(deadline));
    this.#turn = delivery.catch(() => {});
    return delivery;
  }

  /** Settles what is queued now, or throws an error that is worth a retry. */
  protected async sendQueued(deadline: number): Promise<void> {
    const last = this.queue.lastSerial;
    let most = BATCH_EVENTS;
    for (let lines = this.queue.oldest(most, last); lines.length > 0; lines = this.queue.oldest(most, last)) {
      try {
        await this.post(lines, deadline);
        this.queue.acknowledge(lines.length);
        most = Math.min(2 * most, BATCH_EVENTS);
      } catch (error) {
        most = this.#recover(error as Failure, lines.length);
      }
    }
  }

  protected async post(lines: string[], deadline: number, path = "/v1/events"): Promise<void> {
    const timeout = Math.min(deadline - performance.now(), REQUEST_TIMEOUT);
    if (timeout <= 0) {
      throw new Failure("timed out");
    }
    // A flush keeps the process alive by its own timer.
    const reply = await this.service.post(path, "application/x-ndjson", lines.join(""), timeout, true);
    // The service discards an alias of an id with itself.
    if (Number(reply.accepted) + Number(reply.discarded ?? 0) !== lines.length) {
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
