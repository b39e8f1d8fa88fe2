// Counts dropped events until the service is told of them.

import { members } from "./values.js";

// Bounds memory when names come from users. Further kinds count as a loss that may touch anything.
const MOST_KINDS = 1000;

/** What an event belongs to. With neither name, it may touch any report. */
export interface Subject {
  readonly experiment?: string;
  readonly outcome?: string;
}

export class Losses {
  readonly #byKind = new Map<string, { value: number; time: string }>();

  get isEmpty(): boolean {
    return this.#byKind.size === 0;
  }

  /** `cause` goes into reports, so it holds none of the event's values. */
  add(subject: Subject, cause: string, time: string): void {
    let kind = members({ ...subject, cause });
    if (!this.#byKind.has(kind) && this.#byKind.size >= MOST_KINDS) {
      kind = members({ cause });
    }
    const earlier = this.#byKind.get(kind) ?? { value: 0, time };
    this.#byKind.set(kind, { ...earlier, value: earlier.value + 1 });
  }

  /** Returns the members of each notice, as JSON, and forgets them. */
  take(): string[] {
    const notices = Array.from(this.#byKind, ([kind, count]) => `${members({ type: "loss", ...count })},${kind}`);
    this.#byKind.clear();
    return notices;
  }
}
