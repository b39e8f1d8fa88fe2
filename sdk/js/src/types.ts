/** Text, or a whole number. One beyond 2^53 must be a bigint or text, since a number has lost its digits. */
export type Id = string | number | bigint;

export type Attribute =
  string | number | bigint | boolean | Date | null | undefined | readonly Attribute[] | Attributes;

/** Facts about a unit or an event. Nested ones get dotted names. */
export interface Attributes {
  readonly [name: string]: Attribute;
}

/** A variant whose model is to score a request too, without being served. */
export interface Shadow {
  readonly variant: string;
  /** It is frozen, since decisions share it. It is null where the variant has none. */
  readonly payload: unknown;
  readonly threshold: number | undefined;
}

/** The variant to serve to a unit, and why. Only an enrolled unit is analysed. */
export interface Decision extends Shadow {
  readonly experiment: string;
  readonly unit: string;
  readonly enrolled: boolean;
  readonly reason: string;
  readonly phase: number;
  readonly period: number;
  readonly block: number;
  readonly shadows: readonly Shadow[];
}

/** The list to show a unit. `teams` has the variant that picked each item, or null. */
export interface Blend<Item extends Id> {
  readonly items: Item[];
  readonly teams: (string | null)[];
  readonly enrolled: boolean;
  readonly reason: string;
}

export interface ClientOptions {
  token?: string;
  /** The milliseconds that a call may take where it must ask the service. Default 500. */
  timeout?: number;
  /** Default 200,000 events. */
  queueSize?: number;
  /** Lets `connect` succeed while the service is away. */
  offlineStart?: boolean;
  /** Takes each kind of warning at most once in ten seconds. Default `console.warn`. */
  warn?: (message: string) => void;
}

export interface AssignOptions {
  /** The variant to serve if there is no decision. Default "control". */
  fallback?: string;
  /** With false, no exposure is logged. */
  log?: boolean;
}

export interface InterleaveOptions {
  attributes?: Attributes;
  length?: number;
  /** The variant whose ranking is served if there is no blend. Default "control". */
  fallback?: string;
}

/** A model's answer to a request. docs/events.md explains the fields. */
export interface Prediction {
  score?: number;
  class?: Id;
  scores?: Readonly<Record<string, number>>;
  items?: readonly Id[];
  item?: Id;
  positive?: boolean;
  /** The variant whose model scored the request without serving it. */
  shadow?: string;
  censored?: boolean;
  fallback?: boolean;
  attributes?: Attributes;
  time?: Date;
}

export interface OutcomeOptions {
  request?: Id;
  item?: Id;
  class?: Id;
  /** With one, the outcome counts once however often it is tracked. */
  id?: Id;
  /** The chance with which the request was chosen, if only a sample gets a label. */
  probability?: number;
  /** Says, in place of a value, that the amount is unknown. */
  noAmount?: boolean;
  attributes?: Attributes;
  time?: Date;
}

/** Counts of a client's events. */
export interface Stats {
  readonly queued: number;
  readonly sent: number;
  readonly dropped: number;
}
