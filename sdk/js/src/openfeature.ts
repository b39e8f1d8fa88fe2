// An OpenFeature provider. A flag is an experiment, the targeting key is the unit, and the rest are attributes.

import {
  ErrorCode,
  type EvaluationContext,
  type JsonValue,
  type Provider,
  type ResolutionDetails,
  type TrackingEventDetails,
} from "@openfeature/server-sdk";
import type { Client } from "./client.js";
import type { Attributes, Decision, Id } from "./types.js";

const ERRORS = new Map([
  ["unknown_experiment", ErrorCode.FLAG_NOT_FOUND],
  ["invalid_request", ErrorCode.INVALID_CONTEXT],
  ["unavailable", ErrorCode.GENERAL],
  ["unauthorized", ErrorCode.GENERAL],
  ["closed", ErrorCode.GENERAL],
]);

/** The value is the variant's payload, or its key where it has none. The caller still closes the client. */
export class EvenhandProvider implements Provider {
  readonly runsOn = "server";
  readonly metadata = { name: "evenhand" };

  constructor(private readonly client: Client) {}

  resolveBooleanEvaluation(
    flag: string,
    fallback: boolean,
    context: EvaluationContext,
  ): Promise<ResolutionDetails<boolean>> {
    return this.#resolve(flag, fallback, context, "boolean");
  }

  resolveStringEvaluation(
    flag: string,
    fallback: string,
    context: EvaluationContext,
  ): Promise<ResolutionDetails<string>> {
    return this.#resolve(flag, fallback, context, "string");
  }

  resolveNumberEvaluation(
    flag: string,
    fallback: number,
    context: EvaluationContext,
  ): Promise<ResolutionDetails<number>> {
    return this.#resolve(flag, fallback, context, "number");
  }

  resolveObjectEvaluation<T extends JsonValue>(
    flag: string,
    fallback: T,
    context: EvaluationContext,
  ): Promise<ResolutionDetails<T>> {
    return this.#resolve(flag, fallback, context, "object");
  }

  /** Logs an outcome. With no value, it has no amount. */
  track(name: string, context: EvaluationContext, details: TrackingEventDetails = {}): void {
    const { value, request, item, class: ofClass, id, ...attributes } = details;
    const ids = { request, item, class: ofClass, id } as Record<string, Id | undefined>;
    const options = { ...ids, attributes: attributes as Attributes };
    this.client.track(name, context.targetingKey ?? null, value, options);
  }

  async #resolve<T>(
    flag: string,
    fallback: T,
    context: EvaluationContext,
    type: string,
  ): Promise<ResolutionDetails<T>> {
    const { targetingKey, ...attributes } = context;
    if (!targetingKey) {
      return failed(fallback, ErrorCode.TARGETING_KEY_MISSING, "the context needs a targeting key, which is the unit");
    }
    const resolve = async (log: boolean): Promise<ResolutionDetails<T>> =>
      detailsOf(await this.client.assign(flag, targetingKey, attributes as Attributes, { log }), fallback, type);
    // A unit that gets the caller's default has not been served its variant, so the first look logs nothing.
    const unlogged = await resolve(false);
    return unlogged.errorCode === undefined ? resolve(true) : unlogged;
  }
}

function failed<T>(value: T, errorCode: ErrorCode, errorMessage: string): ResolutionDetails<T> {
  return { value, reason: "ERROR", errorCode, errorMessage };
}

function detailsOf<T>(decision: Decision, fallback: T, type: string): ResolutionDetails<T> {
  const { variant, reason, enrolled, phase, period, block, threshold } = decision;
  const value = decision.payload ?? variant;
  const error = ERRORS.get(reason);
  if (error !== undefined) {
    return failed(fallback, error, `there is no decision (${reason})`);
  }
  if (typeof value !== type) {
    return failed(fallback, ErrorCode.TYPE_MISMATCH, `the value of variant ${variant} is no ${type}`);
  }
  const optional = { ...(block === 0 ? {} : { block }), ...(threshold === undefined ? {} : { threshold }) };
  const ofOthers = reason === "override" ? "TARGETING_MATCH" : "STATIC";
  const flagMetadata = { reason, enrolled, phase, period, ...optional };
  return { value: value as T, variant, reason: enrolled ? "SPLIT" : ofOthers, flagMetadata };
}
