// Turns the tree of a rule, which the service has parsed, into a function.

import { asNumber, Members, orderOf, type Truth } from "./compare.js";
import type { Leaf, Tree } from "./snapshot.js";
import type { Flat, Value } from "./values.js";
import { orderOfVersions, versionKey } from "./versions.js";

/** It is true only where the rule is. It is undefined where that hangs on a clause that this client lacks. */
export type Condition = (attributes: Flat, unit: string) => boolean | undefined;
type Test = (left: Value, right: Value) => Truth;

export function condition(tree: Tree): Condition {
  if (tree.op === "all" || tree.op === "any") {
    return group((tree.of ?? []).map(condition), tree.op === "all");
  }
  const wanted = !tree.not;
  if (tree.op === "has") {
    return (attributes) => isPresent(tree.left?.attribute, attributes) === wanted;
  }
  const [test, left, right] = [testOf(tree), reader(tree.left), reader(tree.right)];
  if (test === undefined) {
    return () => undefined;
  }
  return (attributes, unit) => test(left(attributes, unit), right(attributes, unit)) === wanted;
}

function group(parts: Condition[], goesOnAt: boolean): Condition {
  return (attributes, unit) => {
    for (const part of parts) {
      const held = part(attributes, unit);
      if (held !== goesOnAt) {
        return held;
      }
    }
    return goesOnAt;
  };
}

function literal(leaf: Leaf): Value {
  return leaf.text ?? leaf.bool ?? asNumber(leaf.number);
}

function reader(leaf: Leaf = {}): (attributes: Flat, unit: string) => Value {
  const [name, value] = [leaf.attribute, literal(leaf)];
  if (leaf.unit) {
    return (_, unit) => unit;
  }
  return name === undefined ? () => value : (attributes) => attributes.get(name);
}

/** With no name it is of the unit, which is always there. */
function isPresent(name: string | undefined, attributes: Flat): boolean {
  return (
    name === undefined || attributes.has(name) || [...attributes.keys()].some((other) => other.startsWith(`${name}.`))
  );
}

/** Has none for a regular expression, since JavaScript's are not Go's. */
function testOf({ op, relation = "", among = [] }: Tree): Test | undefined {
  switch (op) {
    case "compare":
      return comparison(relation, orderOf);
    case "compare_versions":
      return comparison(relation, orderOfVersions);
    case "in": {
      const listed = new Members(among.map(literal));
      return (value) => listed.includes(value);
    }
    case "in_versions": {
      const listed = new Set(among.map((leaf) => versionKey(leaf.text)));
      return (value) => (versionKey(value) === undefined ? undefined : listed.has(versionKey(value)));
    }
    case "in_attribute":
      return isIn;
    case "bool":
      return (value) => (typeof value === "boolean" ? value : undefined);
    case "contains":
      return (whole, part) => (Array.isArray(whole) ? isIn(part, whole) : ofTexts(whole, "includes", part));
    case "starts_with":
      return (whole, part) => ofTexts(whole, "startsWith", part);
    case "ends_with":
      return (whole, part) => ofTexts(whole, "endsWith", part);
    default:
      return undefined;
  }
}

function comparison(relation: string, orderBy: (a: Value, b: Value) => number | undefined): Test {
  // By order, from -1.
  const admits = [/<|!/.test(relation), ["==", "<=", ">="].includes(relation), />|!/.test(relation)];
  const takesBooleans = orderBy === orderOf && (relation === "==" || relation === "!=");
  return (a, b) => {
    if (takesBooleans && typeof a === "boolean" && typeof b === "boolean") {
      return (a === b) === (relation === "==");
    }
    const order = orderBy(a, b);
    return order === undefined ? undefined : admits[order + 1];
  };
}

function isIn(value: Value, list: Value): Truth {
  return Array.isArray(list) ? new Members(list).includes(value) : undefined;
}

function ofTexts(whole: Value, method: "includes" | "startsWith" | "endsWith", part: Value): Truth {
  return typeof whole === "string" && typeof part === "string" ? whole[method](part) : undefined;
}
