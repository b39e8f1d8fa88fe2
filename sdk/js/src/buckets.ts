// The bucketing of docs/experiments.md.

import xxhash from "xxhash-wasm";
import type { Buckets } from "./snapshot.js";

/** XXH64 of a text's UTF-8. */
export type Hash = (text: string) => bigint;

export async function loadHash(): Promise<Hash> {
  return (await xxhash()).h64;
}

export function bucket(scope: bigint, hashed: bigint): number {
  let z = hashed ^ scope;
  z = BigInt.asUintN(64, (z ^ (z >> 30n)) * 0xbf58476d1ce4e5b9n);
  z = BigInt.asUintN(64, (z ^ (z >> 27n)) * 0x94d049bb133111ebn);
  return Number(((z ^ (z >> 31n)) * 1_000_000n) >> 64n);
}

/** Stands for one of a series of draws, such as a region's blocks. */
export function nth(hashed: bigint, n: number): bigint {
  return BigInt.asUintN(64, hashed + BigInt(n) * 0x9e3779b97f4a7c15n);
}

/** Returns whether a hash falls in some buckets. With none given, that is `otherwise`. */
export function within(buckets: Buckets | undefined, otherwise: boolean): (hashed: bigint) => boolean {
  if (buckets === undefined) {
    return () => otherwise;
  }
  const scope = BigInt(`0x${buckets.scope}`);
  return (hashed) => {
    const place = bucket(scope, hashed);
    return buckets.from <= place && place < buckets.to;
  };
}
