// Asks the service for what cannot be decided in process.

import { decisionOf, deeplyFrozen } from "./answers.js";
import { Failure, type Json, type Service } from "./service.js";
import type { Decision, Shadow } from "./types.js";

const FAILURES_TO_PAUSE = 3;

export class Remote {
  #failures = 0;
  #nextTry = 0;

  constructor(
    private readonly service: Service,
    private readonly timeout: number,
  ) {}

  /** Throws a Failure. After a few in a row, it lets only one call through for each pause, until one succeeds. */
  async ask<T>(route: string, members: string, read: (reply: Json) => T): Promise<T> {
    if (this.#failures >= FAILURES_TO_PAUSE && performance.now() < this.#nextTry) {
      throw new Failure("the last calls failed");
    }
    this.#nextTry = performance.now() + Math.max(1000, 5 * this.timeout);
    try {
      const answer = read(await this.service.post(route, "application/json", `{${members}}`, this.timeout));
      this.#failures = 0;
      return answer;
    } catch (error) {
      // One bad call must not cost the others their answers.
      this.#failures = reasonOf(error) === "unavailable" ? this.#failures + 1 : 0;
      throw error;
    }
  }
}

/** Gives the reason of a decision that fell back. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Failure) || [400, 409, 413].includes(error.status)) {
    return "invalid_request";
  }
  if (error.status === 404 && error.detail.field === "experiment") {
    return "unknown_experiment";
  }
  return error.status === 401 || error.status === 403 ? "unauthorized" : "unavailable";
}

const NOTHING = { phase: 0, period: 0, block: 0, payload: null, threshold: undefined, shadows: [] };

export function fallbackDecision(experiment: string, unit: string, variant: string, reason: string): Decision {
  return decisionOf({ ...NOTHING, experiment, variant, enrolled: false, reason }, unit);
}

export function readDecision(reply: Json, unit: string): Decision {
  if (typeof reply.variant !== "string" || typeof reply.enrolled !== "boolean" || typeof reply.reason !== "string") {
    throw new Failure("the reply is not a decision");
  }
  const answer = { ...NOTHING, ...reply } as unknown as Decision;
  const shadows = answer.shadows.map(({ variant, payload, threshold }): Shadow => ({ variant, payload, threshold }));
  return decisionOf(deeplyFrozen({ ...answer, shadows }), unit);
}
