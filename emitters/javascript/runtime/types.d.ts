// What the shared code knows of WebNN, and of the part of a module that the compiler writes.

type DataType =
  | "float32"
  | "float16"
  | "int32"
  | "uint32"
  | "int64"
  | "uint64"
  | "int8"
  | "uint8"
  | "int4"
  | "uint4";
type TypedArray =
  | Float32Array
  | Float16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Int8Array
  | Uint8Array;

interface Descriptor {
  readonly dataType: DataType;
  readonly shape: readonly number[];
}

// ---- WebNN

interface Navigator {
  ml?: { createContext(options?: object): Promise<MLContext> };
}
interface MLContext {
  readonly lost: Promise<{ message: string }>;
  createTensor(
    descriptor: Descriptor & { readable?: boolean; writable?: boolean },
  ): Promise<MLTensor>;
  writeTensor(tensor: MLTensor, data: TypedArray): void;
  readTensor(tensor: MLTensor): Promise<ArrayBuffer>;
  dispatch(
    graph: MLGraph,
    inputs: Record<string, MLTensor>,
    outputs: Record<string, MLTensor>,
  ): void;
  opSupportLimits(): Record<string, any>;
  destroy(): void;
}
interface MLGraph {
  destroy(): void;
}
interface MLTensor extends Descriptor {
  readonly readable: boolean;
  /** Ours, on the tensors that we made. */
  readonly capacity?: readonly number[];
  destroy(): void;
}
declare const MLTensor: { prototype: MLTensor; new (): MLTensor };
interface MLOperand extends Descriptor {}
declare class MLGraphBuilder {
  constructor(context: MLContext);
  build(outputs: Record<string, MLOperand>): Promise<MLGraph>;
  [operator: string]: (...args: any[]) => any;
}

// ---- What the compiler writes

type Dims = Record<string, number>;

interface Port extends Descriptor {
  name: string;
  onnxName: string;
  /** Of an input: only its shape counts. */
  isUnread?: boolean;
  /** Of an input: the greatest magnitude at which int32 can stand in for int64. */
  int32Bound?: number;
  /** Of an output that a check adds: why the run has failed, if it holds 1. */
  failure?: string;
}
interface Ports {
  inputs: Port[];
  outputs: Port[];
}
interface Dimension {
  name: string;
  min: number;
  max: number;
  /** The input and axis of each place where it shows. */
  axes: [number, number][];
  /** Its value, where other dimensions decide it. */
  follows?: (dims: Dims) => number;
}
interface GraphSpec {
  dimensions: Dimension[];
  constraints(dims: Dims): [string, boolean][];
  /** The node, if any, whose results may not fit int32 however small the inputs are. */
  needsInt64: string | null;
  ports(dims: Dims): Ports;
  define(builder: any, dims: Dims): (import("./recorder.js").Step | undefined)[];
}
interface PaddedDimension {
  name: string;
  /** The dimension of the padded graph that is its capacity, and the input that takes its size. */
  capacity: string;
  input: string;
  /** What must fit into the capacity: the size, and for a cache what a run adds to it. */
  extent(dims: Dims): number;
  /** The outputs that are caches along it. */
  caches: string[];
  /** The capacities that the conversion fixed, from the least. */
  choices: number[];
}
interface PaddedSpec extends GraphSpec {
  padding: PaddedDimension[];
  /** A measure of the time that a run takes. */
  work(dims: Dims): number;
}
/** The ports of a language model, by the model's names. */
interface Generation {
  tokens: string;
  mask: string | null;
  positions: string[];
  logits: string;
  /** An output of the padded graph. */
  lastLogits: string | null;
  /** The input, the output and the axis of each. */
  caches: [string, string, number][];
  past: string;
  chunk: string | null;
  /** Of a merged decoder: the input that says whether there is a past. */
  flag: string | null;
  /** The inputs of later runs that the first run gives, each with that output. */
  fixed: [string, string][];
  /** The inputs of a fixed size that start as 0, each with the output that is its next value. */
  states: [string, string][];
  /** The dimension that is the mask's length, if it has its own. */
  total: string | null;
  /** The most tokens, where a table has a row for each position. */
  context: number | null;
}
interface ModelSpec extends GraphSpec {
  padded?: PaddedSpec;
  generation?: Generation;
  program?: Program;
}

/** Where a result is best left: read back, on the device as it is, or kept for the caller. */
type Place = "host" | "device" | "keep";
/** A value's name, or a constant. */
type StepOperand = string | ((dims: Dims) => [DataType, number[], unknown[]]);
/** `options` has those of the operator, and `places` for the results. */
type HostStep = (
  inputs: Tensor[],
  options: any,
  scope: import("./program.js").Scope,
) => Promise<Tensor[]>;
/** `dimensions` are those that it defines, by the axes of its outputs. */
interface ProgramStep extends Pick<GraphSpec, "dimensions" | "constraints"> {
  label: string;
  run: HostStep;
  /** If it only runs this graph. */
  stage?: ModelSpec;
  inputs: StepOperand[];
  options(dims: Dims): object;
  outputs: [string, Place][];
  /** The values that no later step reads. */
  last: string[];
}
interface Program {
  steps: ProgramStep[];
  results: StepOperand[];
}

// ---- Back ends

interface HostTensor extends Descriptor {
  data: TypedArray;
}
/** An output that stays with the back end. */
interface Kept extends Descriptor {
  destroy(): void;
}
type Tensor = HostTensor | Kept;
type Numbers = ArrayLike<number> | null | undefined;
interface RunRequest {
  dims: Dims;
  /** By the model's names. */
  keep: readonly string[];
  /** The outputs that go on to another stage, and so may stay on the device with their padding. */
  pass?: readonly string[];
  seed?: number;
  noise?:
    | Record<string, Numbers>
    | ((name: string, distribution: string, shape: number[]) => Numbers | Promise<Numbers>);
  /** Set by `generate`: the tokens that the caches are known to need room for. */
  textLength?: number;
}
/** Runs a model. It gets checked inputs, and one call at a time. */
interface Backend {
  readonly name: string;
  readonly context?: MLContext;
  readonly graphsBuilt: number;
  prepare(request: RunRequest): Promise<unknown>;
  /** Gives the outputs that are not empty. Both maps go by the model's names. */
  run(
    feeds: Map<string, HostTensor | Kept>,
    request: RunRequest,
  ): Promise<Map<string, HostTensor | Kept>>;
  keep(tensor: HostTensor): Promise<Kept>;
  read(tensor: Kept): Promise<HostTensor>;
  /** Cuts a kept tensor down to a shape, in place. */
  shortened(tensor: Kept, shape: readonly number[]): Kept;
  release(tensor: Kept): void;
  destroy(): void;
}
