// Turns the values that applications hold into what rules and the service read.

import type { Attributes } from "./types.js";

/** A number has one form, so that === compares two: a bigint only where a number would not be a safe integer. */
export type Numeric = number | bigint;
export type Scalar = string | Numeric | boolean;
/** Undefined is missing. */
export type Value = Scalar | undefined | (Scalar | undefined)[];
/** Attributes by dotted name, without those that are missing. */
export type Flat = Map<string, Value>;

export const MOST_BYTES = 256;
const UTF8 = new TextEncoder();
const INT_LIMIT = 2 ** 63;
// These are the service's limits, so that a call gives the same decision wherever it is made.
const MOST_ATTRIBUTES = 200;
const MOST_ENTRIES = 1000;
const DEEPEST = 16;

/** Names the field at fault, and holds none of its value, since it goes into reports. */
export class Invalid extends Error {
  constructor(
    readonly field: string,
    problem: string,
  ) {
    super(`${field}: ${problem}`);
  }
}

export function fitsAnId(text: string): boolean {
  return text !== "" && (3 * text.length <= MOST_BYTES || UTF8.encode(text).length <= MOST_BYTES);
}

export function identifier(field: string, value: unknown): string {
  const text = typeof value === "bigint" || Number.isSafeInteger(value) ? String(value) : value;
  if (typeof text !== "string") {
    throw new Invalid(field, "must be text, a safe integer or a bigint");
  }
  if (!fitsAnId(text) || !text.isWellFormed()) {
    throw new Invalid(field, `must be 1 to ${MOST_BYTES} bytes of valid text`);
  }
  return text;
}

export function optionalIdentifier(field: string, value: unknown): string | undefined {
  return value === undefined || value === null || value === "" ? undefined : identifier(field, value);
}

/** JSON would turn NaN into null, which is a missing value. */
export function finite(field: string, value: unknown): number {
  if (typeof value !== "number" || !Number.isFinite(value)) {
    throw new Invalid(field, "must be a finite number");
  }
  return value;
}

export function timestamp(time: Date = new Date()): string {
  if (!(time instanceof Date) || Number.isNaN(time.getTime())) {
    throw new Invalid("time", "must be a valid Date");
  }
  return time.toISOString();
}

/** Integers are exact within 64 bits, and floats beyond. A number that is not finite is missing. */
export function numeric(value: Numeric): Numeric | undefined {
  const float = Number(value);
  if (Math.abs(float) <= Number.MAX_SAFE_INTEGER) {
    return float;
  }
  const whole = value >= -INT_LIMIT && value < INT_LIMIT ? value : float;
  if (whole >= -INT_LIMIT && whole < INT_LIMIT) {
    return BigInt(whole);
  }
  return Number.isFinite(float) ? float : undefined;
}

/** Takes an object as JSON would, so that a Date is its ISO text, and a record of a database library its fields. */
function asData(value: unknown): unknown {
  const toJson = typeof value === "object" ? (value as { toJSON?: unknown } | null)?.toJSON : undefined;
  return typeof toJson === "function" ? toJson.call(value) : value;
}

function scalar(value: unknown): Scalar | undefined {
  switch (typeof value) {
    case "string":
    case "boolean":
      return value;
    case "number":
    case "bigint":
      return numeric(value);
    default:
      return undefined;
  }
}

/** Any other object, such as a Map or a Promise, would seem to have no attributes. It may be of another realm. */
function isPlain(value: unknown): value is Record<string, unknown> {
  const prototype = typeof value === "object" && value !== null ? Object.getPrototypeOf(value) : undefined;
  return prototype === Object.prototype || prototype === null || (prototype && !Object.getPrototypeOf(prototype));
}

export function flatten(attributes: Attributes | undefined): Flat {
  const flat: Flat = new Map();
  if (attributes !== undefined && attributes !== null) {
    addMembers(flat, "", asData(attributes), 0);
  }
  return flat;
}

function addMembers(flat: Flat, prefix: string, members: unknown, depth: number): void {
  if (!isPlain(members)) {
    throw new Invalid("attributes", "must be a plain object, with arrays for lists");
  }
  for (const key of Object.keys(members)) {
    const member = asData(members[key]);
    let value: Value = scalar(member);
    if (Array.isArray(member)) {
      value = Array.from(member, (entry) => scalar(asData(entry)));
    } else if (typeof member === "object" && member !== null && depth < DEEPEST) {
      addMembers(flat, `${prefix}${key}.`, member, depth + 1);
    }
    const name = depth === 0 ? key : prefix + key;
    if (value !== undefined && !flat.has(name)) {
      flat.set(name, value);
    }
    if (flat.size > MOST_ATTRIBUTES || (Array.isArray(value) && value.length > MOST_ENTRIES)) {
      throw new Invalid("attributes", "has too many entries");
    }
  }
}

/** Spells a value as a segment or a cluster has it, so that 42 and "42" are one. */
export function label(value: Value): string {
  if (Array.isArray(value)) {
    return value.map(label).join(",");
  }
  // The service writes an exponent with two digits.
  return typeof value === "number" ? String(value).replace(/e-(\d)$/, "e-0$1") : String(value ?? "");
}

/** Cuts an overlong label, since an exposure must not be lost over one. */
export function segmentLabel(value: Value): string {
  const text = label(value).toWellFormed();
  return fitsAnId(text) ? text : text.slice(0, UTF8.encodeInto(text, new Uint8Array(MOST_BYTES)).read);
}

function valueAsJson(value: Value): string {
  if (Array.isArray(value)) {
    return `[${value.map(valueAsJson).join(",")}]`;
  }
  return typeof value === "string" ? JSON.stringify(value.toWellFormed()) : String(value ?? null);
}

/** Returns an object's members as JSON, without the braces. JSON.stringify would refuse a bigint among the attributes. */
export function members(fields: object, attributes?: Flat): string {
  const text = JSON.stringify(fields).slice(1, -1);
  if (!attributes?.size) {
    return text;
  }
  const pairs = Array.from(attributes, ([name, value]) => `${JSON.stringify(name)}:${valueAsJson(value)}`);
  return `${text},"attributes":{${pairs.join(",")}}`;
}
