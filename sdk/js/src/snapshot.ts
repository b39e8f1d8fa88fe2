// What GET /v1/snapshot returns, as far as this client reads it. docs/architecture.md has the portable form.

export interface Snapshot {
  epoch: string;
  revision: number;
  experiments: Entry[];
}

export interface Entry {
  key: string;
  status: string;
  phase: number;
  period?: number;
  variants: Variant[];
  winner?: string;
  holdout?: string;
  overrides?: Record<string, string>;
  sticky?: boolean;
  segments?: string[];
  lists_shadows?: boolean;
  requires?: string[];
  portable?: Portable;
}

export interface Variant {
  key: string;
  weight: number;
  payload?: unknown;
  threshold?: number;
}

export interface Portable {
  condition?: Tree;
  start_us?: number;
  layer?: Buckets;
  traffic?: Buckets;
  watched?: Buckets;
  scope: string;
  ranges: { end: number; arm: number }[];
  clusters?: { by?: string; block_us?: number };
  blends?: boolean;
  serves_control?: boolean;
}

export interface Buckets {
  scope: string;
  from: number;
  to: number;
}

export interface Tree {
  op: string;
  of?: Tree[];
  not?: boolean;
  relation?: string;
  left?: Leaf;
  right?: Leaf;
  among?: Leaf[];
}

export interface Leaf {
  attribute?: string;
  unit?: boolean;
  text?: string;
  number?: string;
  bool?: boolean;
}
