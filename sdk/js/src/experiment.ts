// Places a unit in one experiment, by the steps of experiments/decide.go.

import { type Answer, answerOf } from "./answers.js";
import { bucket, type Hash, nth, within } from "./buckets.js";
import { type Condition, condition } from "./rules.js";
import type { Entry, Portable } from "./snapshot.js";
import { type Flat, fitsAnId, label } from "./values.js";

const FEATURES = ["periods", "designs"];
const OUTSIDE = ["not_running", "ineligible", "holdout", "no_cluster", "outside_layer", "outside_traffic"] as const;

export function canRun(entry: Entry): entry is Entry & { portable: Portable } {
  return entry.portable !== undefined && (entry.requires ?? []).every((feature) => FEATURES.includes(feature));
}

export class Experiment {
  /** The units that have been logged lately. It also spares them the hashing. */
  readonly logged = new Map<string, Answer>();
  readonly isRunning: boolean;
  readonly outside: Record<(typeof OUTSIDE)[number], Answer>;
  readonly #hash: Hash;
  readonly #start: number;
  readonly #isEligible: Condition;
  readonly #overrides = new Map<string, Answer>();
  readonly #rollOut: ((unit: string) => Answer) | undefined;
  readonly #draw: (hashed: bigint) => Answer;

  constructor(
    readonly entry: Entry & { portable: Portable },
    hash: Hash,
  ) {
    const { portable } = entry;
    const outside = OUTSIDE.map((reason) => [reason, answerOf(entry, undefined, reason)]);
    this.outside = Object.fromEntries(outside);
    this.isRunning = entry.status === "running";
    this.#hash = hash;
    this.#start = portable.start_us ?? 0;
    this.#isEligible = portable.condition ? condition(portable.condition) : () => true;
    const overridden = new Map(entry.variants.map(({ key }) => [key, answerOf(entry, key, "override")]));
    for (const [unit, variant] of Object.entries(entry.overrides ?? {})) {
      this.#overrides.set(unit, overridden.get(variant) ?? answerOf(entry, undefined, "override"));
    }
    this.#rollOut = entry.status === "stopped" && entry.winner ? this.#prepareRollout() : undefined;
    this.#draw = this.#prepareDraw();
  }

  #prepareRollout(): (unit: string) => Answer {
    const { winner, portable } = this.entry;
    const watched = answerOf(this.entry, winner, "rollout", true);
    const unwatched = answerOf(this.entry, winner, "rollout");
    const isWatched = within(portable.watched, false);
    return (unit) => (portable.watched && isWatched(this.#hash(unit)) ? watched : unwatched);
  }

  #prepareDraw(): (hashed: bigint) => Answer {
    const { portable, variants } = this.entry;
    const [isInLayer, isInTraffic] = [within(portable.layer, true), within(portable.traffic, true)];
    const scope = BigInt(`0x${portable.scope}`);
    const byArm = variants.map(({ key, weight }) => {
      if (portable.blends) {
        return answerOf(this.entry, undefined, "interleaved");
      }
      if (portable.serves_control) {
        return answerOf(this.entry, undefined, "assigned", true);
      }
      return weight > 0 ? answerOf(this.entry, key, "assigned", true) : answerOf(this.entry, undefined, "dropped");
    });
    return (hashed) => {
      if (!isInLayer(hashed)) {
        return this.outside.outside_layer;
      }
      if (!isInTraffic(hashed)) {
        return this.outside.outside_traffic;
      }
      const place = bucket(scope, hashed);
      return byArm[portable.ranges.find(({ end }) => place < end)?.arm ?? 0] as Answer;
    };
  }

  /** Takes the steps before any holdout. `now` is in microseconds. */
  admit(unit: string, attributes: Flat, now: number): Answer | "admitted" | "ask" {
    const overridden = this.#overrides.size > 0 ? this.#overrides.get(unit) : undefined;
    if (overridden !== undefined) {
      return overridden;
    }
    if (this.#rollOut === undefined && !(this.isRunning && now >= this.#start)) {
      return this.outside.not_running;
    }
    const isEligible = this.isRunning && this.entry.sticky ? undefined : this.#isEligible(attributes, unit);
    if (isEligible === undefined) {
      return "ask";
    }
    return isEligible ? "admitted" : this.outside.ineligible;
  }

  /** Takes the steps after it. */
  place(unit: string, attributes: Flat, now: number): Answer {
    const { clusters } = this.entry.portable;
    if (this.#rollOut !== undefined) {
      return this.#rollOut(unit);
    }
    if (clusters === undefined) {
      return this.logged.get(unit) ?? this.#draw(this.#hash(unit));
    }
    const cluster = clusters.by ? label(attributes.get(clusters.by)).toWellFormed() : "";
    if (clusters.by && !fitsAnId(cluster)) {
      return this.outside.no_cluster;
    }
    const block = clusters.block_us ? Math.floor((now - this.#start) / clusters.block_us) + 1 : 0;
    const last = this.logged.get(unit);
    if (last?.cluster === cluster && last.block === block) {
      return last;
    }
    // The cluster is copied, for the same reason as a logged unit.
    return { ...this.#draw(nth(this.#hash(cluster), block)), cluster: JSON.parse(JSON.stringify(cluster)), block };
  }
}
