// What a decision can come to, prepared once for each experiment.

import type { Entry, Variant } from "./snapshot.js";
import type { Decision, Shadow } from "./types.js";
import { members } from "./values.js";

/** A variant and the reason for it, with the cluster and block that it was drawn for, or "" and 0. */
export interface Answer extends Omit<Decision, "unit"> {
  readonly isControl: boolean;
  readonly cluster: string;
  /** The members of the event that it leaves, as JSON, or "". */
  readonly event: string;
}

export function deeplyFrozen<T>(value: T): T {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value)) {
    Object.values(Object.freeze(value)).forEach(deeplyFrozen);
  }
  return value;
}

function shadowOf({ key, payload = null, threshold }: Variant): Shadow {
  return { variant: key, payload, threshold };
}

/** With no variant of that key, it is the control. */
export function answerOf(entry: Entry, key: string | undefined, reason: string, enrolled = false): Answer {
  const { key: experiment, phase, period = 0, variants } = entry;
  const variant = variants.find((listed) => listed.key === key) ?? (variants[0] as Variant);
  const others = entry.lists_shadows && reason === "assigned" ? variants.filter((other) => other !== variant) : [];
  let event = "";
  if (enrolled) {
    event = members({ type: "exposure", experiment, variant: variant.key, phase, period });
  } else if (reason === "dropped") {
    event = members({ type: "outcome", name: `evenhand/dropped/${experiment}/${phase}` });
  }
  const shadows = others.filter((other) => other.weight > 0).map(shadowOf);
  const drawn = { isControl: variant === variants[0], cluster: "", block: 0 };
  return deeplyFrozen({ ...shadowOf(variant), ...drawn, experiment, enrolled, reason, phase, period, shadows, event });
}

export function decisionOf(answer: Omit<Decision, "unit">, unit: string): Decision {
  const { experiment, variant, enrolled, reason, phase, period, block, payload, threshold, shadows } = answer;
  return { experiment, unit, variant, enrolled, reason, phase, period, block, payload, threshold, shadows };
}
