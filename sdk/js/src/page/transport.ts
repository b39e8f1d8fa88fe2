// HTTP from a page. The token goes in the query and the body as plain text, so that no request needs a preflight.

import { Failure, type Json, Service } from "../service.js";

// A browser fails a larger request that is to outlive its page.
const MOST_KEEPALIVE_BYTES = 64 << 10;

export class PageTransport extends Service {
  override async post(path: string, _: string, body: string, timeout: number, isInBackground = false): Promise<Json> {
    const address = new URL(this.url + path);
    address.searchParams.set("token", this.token);
    address.searchParams.set("sent_at", new Date().toISOString());
    let response: Response;
    let reply: string;
    try {
      response = await fetch(address, {
        method: "POST",
        body,
        keepalive: isInBackground && new Blob([body]).size <= MOST_KEEPALIVE_BYTES,
        signal: AbortSignal.timeout(Math.ceil(timeout)),
      });
      reply = await response.text();
    } catch (error) {
      // A browser does not tell a page that its origin was refused.
      throw new Failure(`${this.redact(error)} (the service is away, or lacks this page's --allow-origin)`);
    }
    return this.read(response.status, reply, response.headers.get("Retry-After"));
  }
}
