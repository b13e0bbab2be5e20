export interface GenerateOptions {
  /** By default it goes on to a stop token, or until the model's context is full. */
  maxTokens?: number;
  /** The tokens that end the text. They are not yielded. */
  stopTokens?: Iterable<number | bigint>;
  /** With none of these three, each token is the likeliest one. */
  temperature?: number;
  topK?: number;
  topP?: number;
  seed?: number;
  signal?: AbortSignal;
  /** The model's other inputs, such as an encoder's output. */
  inputs?: Partial<Inputs>;
}

export interface Model {
  /** The tokens that follow `tokens`. What the previous call has read of them is not read again. */
  generate(tokens: Iterable<number | bigint>, options?: GenerateOptions): AsyncGenerator<number>;
}
