// Keeps a page's undelivered events in localStorage, for the next page of its site.

import type { Warn } from "../retry.js";

export class Shelf {
  readonly #keyPrefix: string;
  readonly #ownKey: string;
  #isInUse = false;

  constructor(
    url: string,
    clientId: string,
    private readonly warn: Warn,
  ) {
    this.#keyPrefix = `evenhand ${url} `;
    this.#ownKey = this.#keyPrefix + clientId;
  }

  /** Replaces this client's events. */
  keep(lines: string[]): void {
    this.#isInUse = lines.length > 0;
    this.#use((storage) =>
      this.#isInUse ? storage.setItem(this.#ownKey, lines.join("")) : storage.removeItem(this.#ownKey),
    );
  }

  /** Does as `keep`, but only if some are kept. */
  renew(lines: string[]): void {
    if (this.#isInUse) {
      this.keep(lines);
    }
  }

  /** Hands over those of other clients. One that is still open sends them too, and they count once. */
  takeOthers(take: (line: string) => void): void {
    this.#use((storage) => {
      for (const key of Object.keys(storage).filter((key) => key.startsWith(this.#keyPrefix))) {
        storage
          .getItem(key)
          ?.match(/[^\n]+\n/g)
          ?.forEach(take);
        storage.removeItem(key);
      }
    });
  }

  /** Storage may be full, or forbidden to the page. A worker has none. */
  #use(work: (storage: Storage) => void): void {
    try {
      if (globalThis.localStorage) {
        work(localStorage);
      }
    } catch (error) {
      this.warn("cannot keep events for the next page", error);
    }
  }
}
