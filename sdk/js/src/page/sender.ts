// Delivery from a page. Being hidden is the last that a page is sure to hear before it is closed.

import type { EventQueue } from "../queue.js";
import { Sender } from "../sender.js";
import type { Service } from "../service.js";
import { Shelf } from "./shelf.js";

export class PageSender extends Sender {
  readonly #shelf: Shelf | undefined;
  readonly #listening = new AbortController();
  #isLeaving = false;
  #isLastCallDue = false;
  /** Events up to this one have had their last call. */
  #calledSerial = 0;

  constructor(queue: EventQueue, service: Service, persist: boolean) {
    super(queue, service);
    this.#shelf = persist ? new Shelf(service.url, queue.idPrefix, queue.warn) : undefined;
    const options = { signal: this.#listening.signal };
    // A worker has no document, and so must flush.
    globalThis.document?.addEventListener("visibilitychange", () => this.wake(), options);
    globalThis.addEventListener?.("pagehide", () => this.#setLeaving(true), options);
    globalThis.addEventListener?.("pageshow", () => this.#setLeaving(false), options);
    this.#shelf?.takeOthers((line) => queue.adopt(line));
    this.#shelf?.keep(queue.linesAfter(0));
    this.wake();
  }

  /** It also covers what the page's own listeners track after ours have run. */
  override wake(): void {
    if (this.queue.isIdle) {
      return;
    }
    super.wake();
    const isHidden = this.#isLeaving || globalThis.document?.visibilityState === "hidden";
    if (isHidden && !this.#isLastCallDue) {
      this.#isLastCallDue = true;
      queueMicrotask(() => this.#makeLastCall());
    }
  }

  override close(): void {
    this.#listening.abort();
    this.#shelf?.keep(this.queue.linesAfter(0));
  }

  protected override async deliver(deadline: number): Promise<void> {
    await this.sendQueued(deadline);
    this.#shelf?.renew(this.queue.linesAfter(0));
  }

  #setLeaving(isLeaving: boolean): void {
    this.#isLeaving = isLeaving;
    this.wake();
  }

  /** Sends without waiting for a turn or an answer. Events stay queued until one is heard; a repeat counts once. */
  #makeLastCall(): void {
    this.#isLastCallDue = false;
    this.#shelf?.keep(this.queue.linesAfter(0));
    const lines = this.queue.linesAfter(this.#calledSerial);
    this.#calledSerial = this.queue.lastSerial;
    while (lines.length > 0) {
      const batch = lines.splice(0, this.queue.countInBatch(lines));
      // The next delivery, if there is one, tells of a failure or a refusal.
      this.post(batch, Number.POSITIVE_INFINITY, "/v1/events?last_call=true").catch(() => {});
    }
  }
}
