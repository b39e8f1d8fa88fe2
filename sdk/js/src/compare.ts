// How rules compare two values. docs/rules.md has the types.

import { type Numeric, numeric, type Value } from "./values.js";

/** Undefined is unknown, as in SQL. */
export type Truth = boolean | undefined;

const NUMBER = /^[+-]?(?=\.?\d)0*(?!0)(\d*)(\.\d*)?(?:[eE]([+-]?\d{1,18}))?$/;
const MOST_WHOLE_DIGITS = 309; // of the largest float

const CLOCK = String.raw`([01]\d|2[0-3]):([0-5]\d)`;
const INSTANT = new RegExp(
  String.raw`^(\d{4}-\d\d-\d\d)(?:[Tt ]${CLOCK}:([0-5]\d|60)(?:\.(\d+))?(?:[Zz]|([+-])${CLOCK}))?$`,
);

function order<T extends Numeric | string>(a: T, b: T): number {
  return Number(a > b) - Number(a < b);
}

/** Takes decimal text for the number that it spells. */
export function asNumber(value: Value): Numeric | undefined {
  if (typeof value !== "string") {
    return typeof value === "number" || typeof value === "bigint" ? value : undefined;
  }
  const [text, whole = "", fraction, exponent] = NUMBER.exec(value) ?? [];
  if (text === undefined || Number(exponent ?? 0) > MOST_WHOLE_DIGITS - whole.length) {
    return undefined;
  }
  return numeric(fraction === undefined && exponent === undefined ? BigInt(text) : Number(text));
}

/** Reads an RFC 3339 time, or a date as the start of its UTC day, as nanoseconds since 1970. */
export function asInstant(text: string): bigint | undefined {
  const parts = text[4] === "-" ? INSTANT.exec(text) : null;
  if (parts === null) {
    return undefined;
  }
  const [, date = "", hour = 0, minute = 0, second = 0, fraction = "", sign, zoneHour = 0, zoneMinute = 0] = parts;
  const midnight = new Date(date);
  if (midnight.getUTCDate() !== Number(date.slice(-2))) {
    return undefined; // there is no such day
  }
  const offset = (60 * Number(zoneHour) + Number(zoneMinute)) * (sign === "-" ? -1 : 1);
  const seconds = midnight.getTime() / 1000 + 60 * (60 * Number(hour) + Number(minute) - offset) + Number(second);
  return BigInt(seconds) * 1_000_000_000n + BigInt(fraction.slice(0, 9).padEnd(9, "0"));
}

function orderOfTexts(a: string, b: string): number {
  const earlier = asInstant(a);
  const later = earlier === undefined ? undefined : asInstant(b);
  if (earlier !== undefined && later !== undefined) {
    return order(earlier, later);
  }
  let at = 0;
  while (at < a.length && a[at] === b[at]) {
    at++;
  }
  // Rules go by UTF-8 bytes, whose order is that of code points, and not that of UTF-16.
  return order(a.codePointAt(at) ?? -1, b.codePointAt(at) ?? -1);
}

/** Returns -1, 0 or 1, or undefined for values that have no order. */
export function orderOf(a: Value, b: Value): number | undefined {
  if (typeof a === "string" && typeof b === "string") {
    return a === b ? 0 : orderOfTexts(a, b);
  }
  const x = asNumber(a);
  const y = asNumber(b);
  return x === undefined || y === undefined ? undefined : order(x, y);
}

/** A list, indexed by type. Membership is unknown for a value that can be compared with none of its entries. */
export class Members {
  readonly #isEmpty: boolean;
  readonly #texts = new Set<string>();
  readonly #booleans = new Set<boolean>();
  readonly #numbers = new Set<Numeric | undefined>();
  /** These equal a number, but not other text: "1.0" is 1, and is not "1". */
  readonly #numericTexts = new Set<Numeric | undefined>();
  readonly #instants = new Set<bigint | undefined>();

  constructor(entries: readonly Value[]) {
    this.#isEmpty = entries.length === 0;
    for (const entry of entries) {
      if (typeof entry === "string") {
        this.#texts.add(entry);
        this.#numericTexts.add(asNumber(entry));
        this.#instants.add(asInstant(entry));
      } else if (typeof entry === "boolean") {
        this.#booleans.add(entry);
      } else {
        this.#numbers.add(asNumber(entry));
      }
    }
    for (const index of [this.#numbers, this.#numericTexts, this.#instants]) {
      index.delete(undefined);
    }
  }

  includes(value: Value): Truth {
    switch (typeof value) {
      case "string": {
        if (this.#texts.has(value) || (this.#instants.size > 0 && this.#instants.has(asInstant(value)))) {
          return true;
        }
        const spelt = this.#numbers.size > 0 ? asNumber(value) : undefined;
        return this.#numbers.has(spelt) || this.#absent(spelt !== undefined || this.#texts.size > 0);
      }
      case "boolean":
        return this.#booleans.has(value) || this.#absent(this.#booleans.size > 0);
      case "number":
      case "bigint": {
        const isFound = this.#numbers.has(value) || this.#numericTexts.has(value);
        return isFound || this.#absent(this.#numbers.size + this.#numericTexts.size > 0);
      }
      default:
        return undefined;
    }
  }

  #absent(canCompare: boolean): Truth {
    return canCompare || this.#isEmpty ? false : undefined;
  }
}
