export interface Point {
  x: number;
  y: number;
}

export interface Operand {
  role: string;
  name: string;
  type: string;
  /** The id of the box that makes it. A constant has none. */
  source: number | null;
  elements: string;
  bytes: number;
}

/** An input, node, output or group, as one or more steps have it. */
export interface Box {
  /** The same in every step, even where the rest changes. */
  id: number;
  op: string;
  name: string;
  operands: Operand[];
  results: { name: string; type: string }[];
  options: [string, string][];
  origin: string[];
}

/** Between two members of one group, or between a member and the group itself. */
export interface Edge {
  from: Item;
  to: Item;
  bends: Point[];
}

/** What a group holds, or the whole graph. */
export interface Contents {
  members: Item[];
  edges: Edge[];
}

/** A box in one step. Its position counts within its group, with all groups folded. */
export interface Item extends Point, Contents {
  box: Box;
  group?: Item;
  readers: Item[];
  /** Those of its own constants, or of all the constants in a group. */
  bytes: number;
  /** How many nodes are inside it. */
  nodes: number;
  change?: "added" | "changed";
}

export interface Blocker {
  cause: string;
  remedies: string[];
  items: Item[];
}

/** The graph after one pass. */
export interface Step extends Contents {
  label: string;
  index: number;
  items: Item[];
  byId: Map<number, Item>;
  changes: Record<"added" | "removed" | "changed", Item[]>;
  /** Each constant once, with its first reader. */
  constants: { item: Item; operand: Operand }[];
  blockers: Blocker[];
}

/** What a selected item is in one step, and what that step did to it. */
export interface Sighting {
  item?: Item;
  event?: "added" | "changed" | "replaced" | "removed";
}

/** An item on the canvas, by its centre. An open group is as large as its contents. */
export interface Shape extends Point {
  item: Item;
  width: number;
  height: number;
  isOpen: boolean;
}

/** An edge on the canvas. It runs straight from each odd point, and curves from each even one. */
export interface Line {
  edge: Edge;
  points: Point[];
}

/** All that is drawn, with each group before its contents. It starts at (0, 0). */
export interface Scene {
  shapes: Shape[];
  lines: Line[];
  width: number;
  height: number;
}

export type Mark = "selected" | "blocked" | "match" | "added" | "changed";

/** Shows an item, in the step that has it. */
export type Visit = (item: Item, step: Step) => void;

/** The page's data, as page.py writes it. */
export interface Data {
  boxes: [
    id: number,
    op: string,
    name: string,
    operands: [string, string, string, number | null, string, number][],
    results: [string, string][],
    options: [string, string][],
    origin: string[],
  ][];
  steps: {
    label: string;
    /** None where the step changed nothing. */
    drawing: Drawing | null;
    blockers: { cause: string; remedies: string[]; boxes: number[] }[];
  }[];
  abbreviations: [name: string, short: string][];
}

export interface Drawing {
  boxes: [index: number, group: number | null, x: number, y: number][];
  edges: [from: number, to: number, bends: [number, number][]][];
  constants: [reader: number, operand: number][];
}
