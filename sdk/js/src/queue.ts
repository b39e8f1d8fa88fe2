// Holds events until the service has acknowledged them, and counts those that are lost.

import { Losses, type Subject } from "./losses.js";
import type { Warn } from "./retry.js";
import type { Stats } from "./types.js";
import { timestamp } from "./values.js";

// Bounds the queue's memory when events are large, as long rankings are.
const LENGTH_PER_EVENT = 1 << 10;

interface Entry {
  readonly serial: number;
  readonly line: string;
  /** A notice of loss has none. It is not itself counted, bounded or reported lost. */
  readonly subject: Subject | undefined;
}

export class EventQueue {
  lastSerial = 0;
  isClosed = false;
  readonly idPrefix = btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(12))));
  readonly #entries: Entry[] = [];
  readonly #stats = { queued: 0, sent: 0, dropped: 0 };
  #length = 0;

  /** Without `losses`, the service is not told of what is dropped. */
  constructor(
    private readonly limit: number,
    private readonly batchLength: number,
    readonly warn: Warn,
    private readonly losses?: Losses,
  ) {}

  get isIdle(): boolean {
    return this.#entries.length === 0 && (this.losses?.isEmpty ?? true);
  }

  get hasBatch(): boolean {
    return this.#length >= this.batchLength || this.isHalfFull;
  }

  get isHalfFull(): boolean {
    return 2 * this.#stats.queued >= this.limit;
  }

  stats(): Stats {
    return { ...this.#stats };
  }

  /** Takes an event's members as JSON. Returns whether it was queued, and not counted as lost. */
  push(members: string, subject: Subject, id?: string): boolean {
    return this.#admit(this.#line(members, id), subject);
  }

  /** Takes an event that another client queued. */
  adopt(line: string): void {
    this.lastSerial++;
    this.#admit(line, {});
  }

  /** With no subject, no report is told. */
  lose(subject: Subject | undefined, cause: string, detail: unknown = cause): void {
    this.#stats.dropped++;
    if (subject !== undefined) {
      this.losses?.add(subject, cause, timestamp());
    }
    this.warn("dropping events", detail);
  }

  queueLossNotices(): void {
    for (const notice of this.losses?.take() ?? []) {
      this.#append(this.#line(notice), undefined);
    }
  }

  /** Returns the notices that would tell of everything still queued, were it never sent. */
  abandoned(): string {
    this.queueLossNotices();
    const undelivered = new Losses();
    const notices: string[] = [];
    let since: string | undefined;
    for (const { line, subject } of this.#entries) {
      if (subject === undefined) {
        notices.push(line);
      } else {
        since ??= JSON.parse(line).time as string;
        undelivered.add(subject, "it ended before they were sent", since);
      }
    }
    return [...notices, ...undelivered.take().map((notice) => this.#line(notice))].join("");
  }

  /** Returns the lines of the next batch. */
  oldest(most: number, throughSerial: number): string[] {
    const due = this.#entries.slice(0, most).filter((entry) => entry.serial <= throughSerial);
    const lines = due.map((entry) => entry.line);
    return lines.slice(0, this.countInBatch(lines));
  }

  /** Says how many of the first lines make a batch. */
  countInBatch(lines: string[]): number {
    let length = 0;
    const last = lines.findIndex((line) => {
      length += line.length;
      return length >= this.batchLength;
    });
    return last < 0 ? lines.length : last + 1;
  }

  linesAfter(serial: number): string[] {
    return this.#entries.filter((entry) => entry.serial > serial).map((entry) => entry.line);
  }

  acknowledge(entries: number): void {
    this.#stats.sent += this.#remove(0, entries).length;
  }

  reject(index: number, cause: string, detail: unknown): void {
    for (const event of this.#remove(index, 1)) {
      this.lose(event.subject, cause, detail);
    }
  }

  #line(members: string, id?: string): string {
    this.lastSerial++;
    return `{${members},"id":${id === undefined ? `"${this.idPrefix}-${this.lastSerial}"` : JSON.stringify(id)}}\n`;
  }

  #admit(line: string, subject: Subject): boolean {
    const mostLength = Math.max(this.batchLength, this.limit * LENGTH_PER_EVENT);
    if (this.isClosed || this.#stats.queued >= this.limit || this.#length >= mostLength) {
      this.lose(subject, this.isClosed ? "the client is closed" : "the queue was full");
      return false;
    }
    this.#append(line, subject);
    this.#stats.queued++;
    return true;
  }

  #append(line: string, subject: Subject | undefined): void {
    this.#entries.push({ serial: this.lastSerial, line, subject });
    this.#length += line.length;
  }

  /** Returns those of them that are no notices. */
  #remove(index: number, count: number): Entry[] {
    const removed = this.#entries.splice(index, count);
    const events = removed.filter((entry) => entry.subject !== undefined);
    this.#length -= removed.reduce((length, entry) => length + entry.line.length, 0);
    this.#stats.queued -= events.length;
    return events;
  }
}
