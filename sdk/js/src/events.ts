// Writes events' members as JSON. The service checks whatever JSON itself would not spoil.

import type { Attributes, Decision, Id, OutcomeOptions, Prediction } from "./types.js";
import { finite, flatten, identifier, members, optionalIdentifier, timestamp } from "./values.js";

export function prediction(decision: Decision, request: Id | undefined, answer: Prediction): string {
  const fields = {
    type: "prediction",
    experiment: decision.experiment,
    phase: decision.phase || undefined,
    unit: decision.unit,
    variant: answer.shadow ?? decision.variant,
    request: optionalIdentifier("request", request),
    item: optionalIdentifier("item", answer.item),
    score: answer.score === undefined ? undefined : finite("score", answer.score),
    class: optionalIdentifier("class", answer.class),
    items: answer.items && Array.from(answer.items, (item) => identifier("items", item)),
    scores: answer.scores,
    positive: answer.positive,
    shadow: answer.shadow === undefined ? undefined : true,
    censored: answer.censored || undefined,
    fallback: answer.fallback || undefined,
    time: timestamp(answer.time),
  };
  return members(fields, flatten(answer.attributes));
}

export function outcome(name: string, unit: Id | null, value: number | boolean, options: OutcomeOptions): string {
  const request = optionalIdentifier("request", options.request);
  const fields = {
    type: "outcome",
    name,
    unit: unit === null && request ? undefined : identifier("unit", unit),
    value: typeof value === "boolean" ? value : finite("value", value),
    no_amount: (options.noAmount && value === 1) || undefined,
    probability: options.probability === undefined ? undefined : finite("probability", options.probability),
    request,
    item: optionalIdentifier("item", options.item),
    class: optionalIdentifier("class", options.class),
    time: timestamp(options.time),
  };
  return members(fields, flatten(options.attributes));
}

export function alias(unit: Id, other: Id, time: Date | undefined): string {
  const ids = { unit: identifier("unit", unit), alias: identifier("alias", other) };
  return members({ type: "alias", ...ids, time: timestamp(time) });
}

export function profile(unit: Id, attributes: Attributes, time: Date | undefined): string {
  return members({ type: "profile", unit: identifier("unit", unit), time: timestamp(time) }, flatten(attributes));
}
