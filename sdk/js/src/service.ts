// What every way of reaching the service shares: its address, its replies and its failures.

// So that a proxy's page cannot silence a client for long.
const LONGEST_WAIT = 30_000;

/** The service gave no usable answer. `status` is 0 where there was none at all. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly status = 0,
    readonly detail: { field?: unknown; index?: unknown } = {},
    /** In milliseconds. */
    readonly retryAfter = 0,
  ) {
    super(message);
  }
}

export type Json = Record<string, unknown>;

export abstract class Service {
  /** It has no final slash. */
  readonly url: string;
  protected readonly token: string;

  constructor(url: string, token = "") {
    // These errors quote neither the URL nor the token, since either may hold a secret.
    const parts = URL.canParse(url) ? new URL(url) : undefined;
    if (parts === undefined || !["http:", "https:"].includes(parts.protocol)) {
      throw new TypeError("url: must look like http://HOST:PORT or https://HOST");
    }
    if (parts.username || parts.password || parts.search || parts.hash) {
      throw new TypeError("url: cannot hold credentials, a query or a fragment");
    }
    this.token = token.trim();
    if (!/^[ -~]*$/.test(this.token)) {
      throw new TypeError("token: must be printable ASCII");
    }
    this.url = parts.href.replace(/\/+$/, "");
  }

  /**
   * Returns the JSON object of a 200, or throws a Failure. The request may arrive twice. One in the background does
   * not depend on its process or page staying, and does not keep it.
   */
  abstract post(path: string, type: string, body: string, timeout: number, isInBackground?: boolean): Promise<Json>;

  /** Returns the JSON object of a 200, or throws a Failure. */
  protected read(status: number | undefined, body: string, retryAfter: string | null | undefined): Json {
    const document = jsonObject(body);
    if (status === 200) {
      return document;
    }
    const detail: Json = Object(document.error);
    const message = `HTTP ${status}: ${this.redact(detail.message ?? "no explanation")}`;
    throw new Failure(message, status, detail, Math.min(1000 * (Number(retryAfter) || 0), LONGEST_WAIT));
  }

  /** Makes the other side's words fit for a log: a proxy may echo the request. */
  protected redact(words: unknown): string {
    return (this.token ? String(words).replaceAll(this.token, "[token]") : String(words)).slice(0, 500);
  }
}

/** Returns an empty object for anything else, such as a proxy's HTML. */
function jsonObject(body: string): Json {
  try {
    return Object(JSON.parse(body));
  } catch {
    return {};
  }
}
