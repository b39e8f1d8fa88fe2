// Pauses between tries, and warnings about them that cannot flood a log.

import { Failure } from "./service.js";

const QUIET = 10_000;

/** Returns the milliseconds to wait after so many failures in a row, of which this is the last. */
export function pauseAfter(failures: number, error: unknown, longest: number): number {
  const asked = error instanceof Failure ? error.retryAfter : 0;
  return asked + Math.min(25 * 2 ** failures, longest) * (0.5 + Math.random() / 2);
}

/** It ends early, without failing, when the signal says so. */
export function sleep(pause: number, signal?: AbortSignal): Promise<void> {
  return new Promise((wake) => {
    const timer = setTimeout(wake, pause);
    signal?.addEventListener("abort", () => {
      clearTimeout(timer);
      wake();
    });
  });
}

export type Warn = (kind: string, cause: unknown) => void;

/** Passes on each kind of warning at most once in ten seconds. */
export function throttled(write: (message: string) => void): Warn {
  const quietUntil = new Map<string, number>();
  return (kind, cause) => {
    if (performance.now() >= (quietUntil.get(kind) ?? 0)) {
      quietUntil.set(kind, performance.now() + QUIET);
      try {
        write(`evenhand: ${kind}: ${cause instanceof Error ? cause.message : cause}`);
      } catch {
        // A logger that fails must not end the process, as it would from the background.
      }
    }
  };
}
