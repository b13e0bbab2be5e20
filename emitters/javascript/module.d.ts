// WebNN's own types, as far as this module needs them. Full typings merge with these.
declare global {
  interface MLContext {}
  interface MLGraph {}
  interface MLTensor {
    readonly shape: readonly number[];
    destroy(): void;
  }
}

/** Elements in row-major order. They are converted to the input's type where they fit it. */
export type Elements = ArrayLike<number> | ArrayLike<bigint> | ArrayLike<boolean>;
export type Input =
  | { data: Elements; shape: readonly number[] }
  | { data: Elements | string[]; dims: readonly number[] } // as ONNX Runtime declares its tensors
  | Elements
  | MLTensor;
export interface Output<Data, Type extends string = string> {
  dataType: Type;
  shape: number[];
  data: Data;
}

/** An output that stays with the back end. On WebNN it is an `MLTensor`. */
export type Kept<Result extends Output<unknown> = Output<Elements>> = MLTensor & {
  readonly dataType: Result["dataType"];
  /** Its true shape, without padding. */
  readonly shape: readonly number[];
  /** Only in the types: what `read` gives. */
  readonly "~read"?: Result;
};

export interface Port {
  /** The name in the MLGraph. */
  name: string;
  /** The name in the original model. */
  onnxName: string;
  dataType: string;
  shape: number[];
  /** Of a built graph's output that is a check: why the results are wrong, if it holds 1. */
  failure?: string;
}
export interface Ports {
  inputs: Port[];
  outputs: Port[];
}

/** For shards: each one's URL, or the one to which `.001`, `.002` and so on are added. */
export type WeightsUrl = string | URL | readonly (string | URL)[];
export interface DownloadOptions {
  onProgress?: (progress: { loaded: number; total: number }) => void;
  /** Stops the download, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}
export interface BuildOptions {
  /** Leave quantized weights quantized in memory, even where the browser is slow with them. */
  compactWeights?: boolean;
}
export interface LoadOptions extends DownloadOptions, BuildOptions {
  /** Both default to the files that were written beside the module. */
  weightsUrl?: WeightsUrl;
  manifestUrl?: string | URL;
  /**
   * Whether to keep the weights in the browser's storage; true by default. A string names the
   * model there, and new weights replace those of the same name.
   */
  cache?: boolean | string;
  context?: MLContext;
  /** Passed to `navigator.ml.createContext`. */
  contextOptions?: object;
  /** Sizes to build a graph for during the download. */
  dims?: Dims;
  /** How many built graphs to keep; 4 by default. Each holds a copy of the weights. */
  maxGraphs?: number;
  /** How many bytes of weights those graphs may hold in all; 1.25 GiB by default. */
  maxBytes?: number;
}
export interface RunOptions<Names> {
  /** Sizes that the inputs' shapes do not give. */
  dims?: Partial<Dims>;
  /** Outputs to leave on the device. */
  keep?: readonly Names[];
}
export type Results<Names extends keyof Outputs> = Omit<Outputs, Names> & {
  [Name in Names]: Kept<Outputs[Name]>;
};

export class WeightsFile {
  constructor(buffer: ArrayBuffer, manifest: object);
  readonly buffer: ArrayBuffer;
  manifest: object;
  /** Downloads both files. */
  static load(
    weightsUrl: WeightsUrl,
    manifestUrl: string | URL,
    options?: DownloadOptions,
  ): Promise<WeightsFile>;
  /** Starts the download. A graph can be built from the result while the rest arrives. */
  static open: typeof WeightsFile.load;
  downloaded(): Promise<void>;
  /** Waits until `load` has put them into the browser's storage, which it does not wait for. */
  stored(): Promise<void>;
  bytes(name: string): Promise<Uint8Array>;
  getSlice(name: string): { byteOffset: number; byteLength: number };
  getData(name: string): ArrayBuffer;
  getTensorNames(): string[];
}

export interface Model {
  /** With a fallback, a `run` may change it. */
  readonly backend: "webnn" | "webgpu" | "wasm";
  /** A fallback has none. */
  readonly context: MLContext;
  readonly weights: WeightsFile | null;
  readonly graphsBuilt: number;
  run: typeof run;
  /** Builds the graph for these sizes ahead of its first run. */
  prepare(dims?: Dims): Promise<void>;
  /** The elements of a kept output. */
  read<Result extends Output<unknown>>(tensor: Kept<Result>): Promise<Result>;
  read(tensor: MLTensor): Promise<Output<Elements>>;
  /** Hands back outputs that were kept on the device, for later runs to write to. */
  release(...tensors: MLTensor[]): Promise<void>;
  /** Frees the graphs, their tensors, the weights and the context. */
  destroy(): Promise<void>;
}

/** The inputs and outputs at the given sizes. */
export function describe(dims?: Dims): Ports;

/** The result's `inputs` and `outputs` list the tensors to dispatch with. */
export function buildGraph(
  context: MLContext,
  weights?: WeightsFile | null,
  dims?: Dims,
  options?: BuildOptions,
): Promise<MLGraph & Ports>;

export function load(options?: LoadOptions): Promise<Model>;

export function run<Names extends keyof Outputs = never>(
  inputs: Inputs,
  options?: RunOptions<Names>,
): Promise<Results<Names>>;
