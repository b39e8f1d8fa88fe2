// Long-polls the service for changes to experiments.

import { setTimeout as sleep } from "node:timers/promises";
import type { LocalDecider } from "./local.js";
import { pauseAfter, type Warn } from "./retry.js";
import { Failure } from "./service.js";
import type { Snapshot } from "./snapshot.js";
import type { Transport } from "./transport.js";

const WAIT = 30_000;
const REQUEST_TIMEOUT = 10_000;
// Bounds the rate of polls when something in between answers them at once.
const GAP = 100;

export class Follower {
  #epoch = "";
  #revision = 0;
  #isStopped = false;

  constructor(
    private readonly transport: Transport,
    private readonly decider: LocalDecider,
    private readonly warn: Warn,
  ) {}

  /** Fetches a snapshot, or throws a Failure. */
  async poll(wait = 0): Promise<void> {
    const held = this.#epoch && `${this.#epoch}-${this.#revision}`;
    const reply = await this.transport.getUnless(`/v1/snapshot?wait=${wait}ms`, held, wait + REQUEST_TIMEOUT, wait > 0);
    if (reply === undefined) {
      return;
    }
    if (typeof reply.epoch !== "string" || !/^\w+$/.test(reply.epoch) || !Array.isArray(reply.experiments)) {
      throw new Failure("the reply is not a snapshot");
    }
    const snapshot = reply as unknown as Snapshot;
    const isBehind = snapshot.epoch === this.#epoch && snapshot.revision <= this.#revision; // as a node or cache may be
    if (!isBehind) {
      this.decider.use(snapshot);
      [this.#epoch, this.#revision] = [snapshot.epoch, snapshot.revision];
    }
  }

  /** Goes on until `stop`, but does not keep the process alive. */
  async follow(): Promise<void> {
    let failures = 0;
    while (!this.#isStopped) {
      let pause = GAP;
      try {
        await this.poll(WAIT);
        failures = 0;
      } catch (error) {
        pause = pauseAfter(++failures, error, 5000);
        if (!this.#isStopped) {
          this.warn("cannot follow changes; deciding from the last snapshot", error);
        }
      }
      await sleep(pause, undefined, { ref: false });
    }
  }

  stop(): void {
    this.#isStopped = true;
  }
}
