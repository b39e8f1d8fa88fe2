// Semantic versions, as docs/rules.md has them.

import type { Value } from "./values.js";

const WHOLE = String.raw`(0|[1-9]\d*)`;
const NAMES = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const VERSION = new RegExp(String.raw`^${WHOLE}(?:\.${WHOLE}(?:\.${WHOLE}(?:-(${NAMES}))?(?:\+${NAMES})?)?)?$`);
const MOST_BYTES = 128;

/** Sorts a number by its length first, and before any name. */
function sortable(part: string): string {
  return /^\d+$/.test(part) ? `0${String(part.length).padStart(3, "0")}${part}` : `1${part}`;
}

/** Returns text whose order is that of the version, or undefined for a value that is none. */
export function versionKey(value: Value): string | undefined {
  const text = typeof value === "string" ? value.replace(/^v/, "") : "";
  const [, major, minor = "0", patch = "0", prerelease] = (text.length <= MOST_BYTES && VERSION.exec(text)) || [];
  const names = prerelease?.split(".");
  if (major === undefined || names?.some((name) => /^0\d+$/.test(name))) {
    return undefined;
  }
  // A space sorts before all that a name may hold, and a tilde after.
  return [...[major, minor, patch].map(sortable), ...(names?.map(sortable) ?? ["~"])].join(" ");
}

export function orderOfVersions(a: Value, b: Value): number | undefined {
  const [x, y] = [versionKey(a), versionKey(b)];
  return x === undefined || y === undefined ? undefined : Number(x > y) - Number(x < y);
}
