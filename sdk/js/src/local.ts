// Decides in process, and logs each exposure about once an hour.

import { isDeepStrictEqual } from "node:util";
import { type Answer, decisionOf } from "./answers.js";
import type { Hash } from "./buckets.js";
import { canRun, Experiment } from "./experiment.js";
import type { Subject } from "./losses.js";
import type { Snapshot } from "./snapshot.js";
import type { Decision } from "./types.js";
import { type Flat, segmentLabel } from "./values.js";

const HOUR = 3600e6;
// Forgetting costs only repeats, which reports ignore.
const MOST_REMEMBERED = 500_000;

/** Takes an event's members as JSON, and returns whether it was queued. */
export type Enqueue = (members: string, subject: Subject) => boolean;

export class LocalDecider {
  #epoch = "";
  #experiments = new Map<string, Experiment>();
  #remembered = 0;
  #forgetAt = 0;
  #lastTime = { now: 0, text: "" };

  /** The clock gives microseconds. */
  constructor(
    private readonly hash: Hash,
    private readonly enqueue: Enqueue,
    private readonly clock = (): number => Date.now() * 1000,
  ) {}

  /** Keeps the experiments that have not changed, with the units that they have logged. */
  use(snapshot: Snapshot): void {
    const experiments = new Map<string, Experiment>();
    for (const entry of snapshot.experiments.filter(canRun)) {
      const earlier = snapshot.epoch === this.#epoch ? this.#experiments.get(entry.key) : undefined;
      const isSame = earlier !== undefined && isDeepStrictEqual(earlier.entry, entry);
      experiments.set(entry.key, isSame ? earlier : new Experiment(entry, this.hash));
    }
    this.#epoch = snapshot.epoch;
    this.#experiments = experiments;
  }

  /** Returns undefined where the service must be asked. */
  decide(key: string, unit: string, attributes: Flat, log: boolean): Decision | undefined {
    const experiment = this.#experiments.get(key);
    if (experiment === undefined) {
      return undefined;
    }
    const now = this.clock();
    if (now >= this.#forgetAt || this.#remembered > MOST_REMEMBERED) {
      this.#forget(now);
    }
    let answer = experiment.admit(unit, attributes, now);
    if (answer === "admitted" && experiment.entry.holdout) {
      answer = this.#passHoldout(experiment, unit, attributes, now, log);
    }
    if (answer === "ask") {
      return undefined;
    }
    if (answer === "admitted") {
      answer = experiment.place(unit, attributes, now);
    }
    if (log && answer.event !== "") {
      this.#log(experiment, answer, unit, attributes, now);
    }
    return decisionOf(answer, unit);
  }

  #passHoldout(of: Experiment, unit: string, attributes: Flat, now: number, log: boolean): Answer | "admitted" | "ask" {
    const holdout = this.#experiments.get(of.entry.holdout ?? "");
    const admission = holdout?.admit(unit, attributes, now) ?? "ask";
    if (holdout === undefined || admission === "ask") {
      return "ask";
    }
    const there = admission === "admitted" ? holdout.place(unit, attributes, now) : admission;
    if (log && there.reason === "assigned") {
      this.#log(holdout, there, unit, attributes, now);
    }
    const counts = there.reason === "assigned" || (there.reason === "override" && holdout.isRunning);
    return counts && there.isControl ? of.outside.holdout : "admitted";
  }

  #log(experiment: Experiment, answer: Answer, unit: string, attributes: Flat, now: number): void {
    if (experiment.logged.get(unit) === answer) {
      return;
    }
    if (now !== this.#lastTime.now) {
      this.#lastTime = { now, text: new Date(Math.floor(now / 1000)).toISOString() };
    }
    const quotedUnit = JSON.stringify(unit);
    let members = `${answer.event},"unit":${quotedUnit},"time":"${this.#lastTime.text}"`;
    if (answer.enrolled && answer.cluster !== "") {
      members += `,"cluster":${JSON.stringify(answer.cluster)}`;
    }
    const segments = answer.enrolled ? experiment.entry.segments?.filter((name) => attributes.has(name)) : undefined;
    if (segments !== undefined) {
      const labels = segments.map((name) => [name, segmentLabel(attributes.get(name))]);
      members += `,"attributes":${JSON.stringify(Object.fromEntries(labels))}`;
    }
    if (this.enqueue(members, { experiment: answer.experiment })) {
      // A copy, since an id that was cut from a header would keep all of that in memory.
      experiment.logged.set(JSON.parse(quotedUnit), answer);
      this.#remembered++;
    }
  }

  /** Comes on the hour, so that a returning unit shows up on each day. */
  #forget(now: number): void {
    this.#remembered = 0;
    this.#forgetAt = now - (now % HOUR) + HOUR;
    for (const experiment of this.#experiments.values()) {
      experiment.logged.clear();
    }
  }
}
