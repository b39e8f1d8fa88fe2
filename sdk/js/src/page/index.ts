// Client for Evenhand in a browser: ask for a variant, then log outcomes.

export type { AssignOptions, Attribute, Attributes, Decision, Id, Stats } from "../types.js";
export { Client, type ClientOptions, type OutcomeOptions } from "./client.js";
