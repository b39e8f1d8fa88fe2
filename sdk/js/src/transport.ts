// HTTP over kept-alive connections, with one deadline for a whole exchange.

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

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

interface Exchange {
  path: string;
  headers: Record<string, string>;
  body?: string;
  /** In milliseconds. */
  timeout: number;
  /** Lets the process exit meanwhile. */
  isInBackground?: boolean;
}

export class Transport {
  /** It has no final slash. */
  readonly url: string;
  readonly #token: string;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(url: string, token = "") {
    // These errors quote neither the URL nor the token, since either may hold a secret.
    const parts = URL.canParse(url) ? new URL(url) : undefined;
    if (parts === undefined || !["http:", "https:"].includes(parts.protocol)) {
      throw new TypeError("url: must look like http://HOST:PORT or https://HOST");
    }
    if (parts.username || parts.password || parts.search || parts.hash) {
      throw new TypeError("url: cannot hold credentials, a query or a fragment");
    }
    this.#token = token.trim();
    if (!/^[ -~]*$/.test(this.#token)) {
      throw new TypeError("token: must be printable ASCII");
    }
    this.url = parts.href.replace(/\/+$/, "");
    this.#protocol = parts.protocol === "https:" ? https : http;
    this.#agent = new this.#protocol.Agent({ keepAlive: true });
  }

  /** Returns the JSON object of a 200, or throws a Failure. The request may arrive twice. */
  async post(path: string, type: string, body: string, timeout: number, isInBackground = false): Promise<Json> {
    return (await this.#exchange({ path, headers: { "Content-Type": type }, body, timeout, isInBackground })) ?? {};
  }

  /** Returns undefined for what still has that entity tag. */
  getUnless(path: string, tag: string, timeout: number, isInBackground: boolean): Promise<Json | undefined> {
    return this.#exchange({ path, headers: tag ? { "If-None-Match": `"${tag}"` } : {}, timeout, isInBackground });
  }

  /** Fails the requests in flight. */
  close(): void {
    this.#agent.destroy();
  }

  async #exchange(exchange: Exchange): Promise<Json | undefined> {
    let response: http.IncomingMessage;
    let body: string;
    try {
      response = await this.#send(exchange, AbortSignal.timeout(Math.ceil(exchange.timeout)));
      body = await text(response);
    } catch (error) {
      throw new Failure(this.#redact(String(error)));
    }
    const document = jsonObject(body);
    if (response.statusCode === 200 || response.statusCode === 304) {
      return response.statusCode === 200 ? document : undefined;
    }
    const detail: Json = Object(document.error);
    const message = `HTTP ${response.statusCode}: ${this.#redact(String(detail.message ?? "no explanation"))}`;
    const retryAfter = Math.min(1000 * (Number(response.headers["retry-after"]) || 0), LONGEST_WAIT);
    throw new Failure(message, response.statusCode, detail, retryAfter);
  }

  async #send(exchange: Exchange, signal: AbortSignal): Promise<http.IncomingMessage> {
    const authorization = this.#token ? { Authorization: `Bearer ${this.#token}` } : {};
    const headers = { ...exchange.headers, ...authorization, "User-Agent": "evenhand-node" };
    const method = exchange.body === undefined ? "GET" : "POST";
    const request = this.#protocol.request(this.url + exchange.path, { method, headers, signal, agent: this.#agent });
    request.on("error", () => {}); // one that comes after the response also fails the reading of its body
    if (exchange.isInBackground) {
      request.once("socket", (socket) => socket.unref());
    }
    try {
      return (await once(request.end(exchange.body), "response"))[0];
    } catch (error) {
      const wasClosedWhileIdle = request.reusedSocket && (error as NodeJS.ErrnoException).code === "ECONNRESET";
      if (wasClosedWhileIdle && method === "POST") {
        return this.#send(exchange, signal);
      }
      throw error;
    }
  }

  /** Makes the other side's words fit for a log: a proxy may echo the request. */
  #redact(words: string): string {
    return (this.#token ? words.replaceAll(this.#token, "[token]") : words).slice(0, 500);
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
