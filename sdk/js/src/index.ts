// Client for Evenhand: ask for a variant, then log predictions and outcomes.

export { Client } from "./client.js";
export type * from "./types.js";
