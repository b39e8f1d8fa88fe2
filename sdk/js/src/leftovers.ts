// Keeps the count of dropped events for the next client, if the service cannot be told.

import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** The notices that clients of one service ended with. The other SDKs keep theirs in the same way. */
export class Leftovers {
  readonly #folder: string;
  readonly #own: string;

  constructor(url: string) {
    const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
    const digest = createHash("sha256").update(url).digest("hex").slice(0, 16);
    this.#folder = join(process.env.EVENHAND_STATE_DIR || join(cache, "evenhand"), `undelivered-${digest}`);
    this.#own = join(this.#folder, `${randomUUID()}.ndjson`);
  }

  /** Replaces this client's. It does not yield, since the process may be exiting. */
  keep(notices: string): void {
    if (notices === "") {
      fs.rmSync(this.#own, { force: true });
      return;
    }
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    fs.writeFileSync(`${this.#own}.tmp`, notices);
    fs.renameSync(`${this.#own}.tmp`, this.#own);
  }

  /** Sends those of other clients, and deletes them. One that fails stays for a later client. */
  async forward(send: (notices: string) => Promise<void>): Promise<void> {
    const names = await fs.promises.readdir(this.#folder).catch(() => []);
    const paths = names.filter((name) => name.endsWith(".ndjson")).map((name) => join(this.#folder, name));
    for (const path of paths.filter((path) => path !== this.#own)) {
      try {
        await send(await fs.promises.readFile(path, "utf8"));
        await fs.promises.rm(path);
      } catch {
        // Another client may have come first.
      }
    }
  }
}
