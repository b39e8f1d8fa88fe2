// What happens to queued events when the process ends.

const EXIT_TIMEOUT = 5000;

export interface Finisher {
  flush(timeout: number): Promise<boolean>;
  /** Writes down what would be lost if the process ended now. */
  leaveWord(): void;
}

/** Those with something to send. */
const busy = new Set<Finisher>();
/** Those that have held up the exit once, in vain. */
const givenUp = new WeakSet<Finisher>();
let isHooked = false;

export function setBusy(finisher: Finisher, isBusy: boolean): void {
  if (!isBusy) {
    busy.delete(finisher);
    givenUp.delete(finisher);
    return;
  }
  busy.add(finisher);
  if (!isHooked) {
    isHooked = true;
    process.on("beforeExit", flushAll);
    process.on("exit", leaveWord);
    for (const signal of ["SIGTERM", "SIGINT"] as const) {
      // Listeners that end the process unless there is another must not see this one.
      process.prependOnceListener(signal, () => onSignal(signal));
    }
  }
}

function leaveWord(): void {
  for (const finisher of busy) {
    finisher.leaveWord();
  }
}

async function flushAll(): Promise<void> {
  const flushOnce = async (finisher: Finisher): Promise<void> => {
    if (!givenUp.has(finisher) && !(await finisher.flush(EXIT_TIMEOUT))) {
      givenUp.add(finisher);
    }
  };
  await Promise.all(Array.from(busy, flushOnce));
}

/** An application that handles the signal decides when to exit. Otherwise the signal takes its course after a flush. */
async function onSignal(signal: NodeJS.Signals): Promise<void> {
  const isHandled = process.listenerCount(signal) > 0;
  if (isHandled) {
    leaveWord(); // its handler may end the process with no exit event
  }
  await flushAll();
  if (!isHandled) {
    leaveWord();
    process.kill(process.pid, signal);
  }
}
