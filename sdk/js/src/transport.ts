// HTTP over kept-alive connections, with one deadline for a whole exchange.

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { Failure, type Json, Service } from "./service.js";

interface Exchange {
  path: string;
  headers: Record<string, string>;
  body?: string;
  /** In milliseconds. */
  timeout: number;
  /** Lets the process exit meanwhile. */
  isInBackground?: boolean;
}

export class Transport extends Service {
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(url: string, token?: string) {
    super(url, token);
    this.#protocol = this.url.startsWith("https:") ? https : http;
    this.#agent = new this.#protocol.Agent({ keepAlive: true });
  }

  override async post(
    path: string,
    type: string,
    body: string,
    timeout: number,
    isInBackground = false,
  ): Promise<Json> {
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
      throw new Failure(this.redact(error));
    }
    const { statusCode, headers } = response;
    return statusCode === 304 ? undefined : this.read(statusCode, body, headers["retry-after"]);
  }

  async #send(exchange: Exchange, signal: AbortSignal): Promise<http.IncomingMessage> {
    const authorization = this.token ? { Authorization: `Bearer ${this.token}` } : {};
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
}
