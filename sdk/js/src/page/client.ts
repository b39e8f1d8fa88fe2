// The client's public calls in a browser.

import { EventQueue } from "../queue.js";
import { throttled } from "../retry.js";
import { checkSettings, Tracker } from "../tracker.js";
import type * as types from "../types.js";
import { flatten, identifier } from "../values.js";
import { PageSender } from "./sender.js";
import { PageTransport } from "./transport.js";

// At three bytes a character, a batch still fits the 64 KiB that a browser sends for a page that is closing.
const BATCH_LENGTH = 16 << 10;

export interface ClientOptions {
  /** One of the role `browser`. Anyone can read it. */
  token?: string;
  /** The milliseconds that `assign` may take. Default 2,000. */
  timeout?: number;
  /** Default 1,000 events. */
  queueSize?: number;
  /** With false, what a page could not deliver is not kept in `localStorage` for the next. */
  persist?: boolean;
  /** Takes each kind of warning at most once in ten seconds. Default `console.warn`. */
  warn?: (message: string) => void;
}

/** A `time` is by the device's clock, which the service corrects. */
export type OutcomeOptions = Omit<types.OutcomeOptions, "probability">;

/** A client of the Evenhand service. Only `connect` throws. */
export class Client extends Tracker<PageSender, OutcomeOptions> {
  /** Checks the options. It makes no request. */
  static async connect(url: string, options: ClientOptions = {}): Promise<Client> {
    const { timeout = 2000, queueSize = 1000, persist = true } = options;
    checkSettings(timeout, queueSize);
    const queue = new EventQueue(queueSize, BATCH_LENGTH, throttled(options.warn ?? console.warn));
    return new Client(new PageSender(queue, new PageTransport(url, options.token), persist), timeout);
  }

  /**
   * Asks the service, which logs the exposure of an enrolled unit. Call it where the variant takes effect. On any
   * failure it gives the fallback, not enrolled, with the reason.
   */
  async assign(
    experiment: string,
    unit: types.Id,
    attributes?: types.Attributes,
    options?: types.AssignOptions,
  ): Promise<types.Decision> {
    let id = "";
    try {
      id = identifier("unit", unit);
      return await this.askForDecision(experiment, id, flatten(attributes), options?.log !== false);
    } catch (error) {
      return this.decisionAfter(error, experiment, id, options);
    }
  }
}
