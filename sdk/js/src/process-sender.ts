// Delivery from a process, which may end at any time and has a disk to leave word on.

import { setImmediate as nextTurn } from "node:timers/promises";
import { type Finisher, setBusy } from "./exit.js";
import { Leftovers } from "./leftovers.js";
import type { EventQueue } from "./queue.js";
import { Sender } from "./sender.js";
import type { Transport } from "./transport.js";

export class ProcessSender extends Sender implements Finisher {
  readonly #leftovers: Leftovers;
  #hasForwardedLeftovers = false;
  #hasLeftWord = false;

  constructor(
    queue: EventQueue,
    override readonly service: Transport,
  ) {
    super(queue, service);
    this.#leftovers = new Leftovers(service.url);
  }

  /** Lets the event loop run. If events come faster than they are sent, it waits up to so long for some to leave. */
  async keepUp(timeout: number): Promise<void> {
    await (this.queue.isHalfFull && this.failures === 0 ? this.flush(timeout) : nextTurn());
  }

  leaveWord(): void {
    try {
      const notices = this.queue.abandoned();
      this.#hasLeftWord = notices !== "";
      this.#leftovers.keep(notices);
    } catch (error) {
      this.queue.warn("no report will know of this loss", error);
    }
  }

  override close(): void {
    this.service.close();
    this.leaveWord();
    setBusy(this, false);
  }

  protected override setBusy(isBusy: boolean): void {
    setBusy(this, isBusy);
  }

  protected override setBackgroundTimer(work: () => void, pause: number): NodeJS.Timeout {
    return setTimeout(work, pause).unref();
  }

  protected override async deliver(deadline: number): Promise<void> {
    await this.sendQueued(deadline);
    // Notices come second, so that they do not pile up while the service is away.
    this.queue.queueLossNotices();
    await this.sendQueued(deadline);
    if (this.#hasLeftWord) {
      this.leaveWord();
    }
    if (!this.#hasForwardedLeftovers) {
      this.#hasForwardedLeftovers = true;
      await this.#leftovers.forward((notices) => this.post(notices.split(/(?<=\n)/), deadline));
    }
  }
}
