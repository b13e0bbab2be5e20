// Memory for the copies of a run's inputs. Fresh memory is several times slower to fill.

import { ARRAY_TYPES, typedArray } from "./arrays.js";

const SLACK = 1.25; // so that a growing cache fits for many runs

/** Keeps one buffer for each input between runs. */
export class InputCopies {
  /** @type {Map<string, ArrayBufferLike>} */
  #spare = new Map();

  /** @type {import("./inputs.js").Copy} */
  copy = ({ onnxName, dataType }, values) => {
    const Type = ARRAY_TYPES[dataType];
    if (!(values instanceof Type)) return typedArray(dataType, values);
    const bytes = values.length * Type.BYTES_PER_ELEMENT;
    const spare = this.#spare.get(onnxName);
    this.#spare.delete(onnxName);
    const fits = spare && spare.byteLength >= bytes;
    const data = new Type(fits ? spare : new ArrayBuffer(bytes * SLACK), 0, values.length);
    data.set(values);
    return data;
  };

  /** @param {Map<string, Tensor>} feeds of a run that has ended */
  giveBack(feeds) {
    // A kept tensor is no copy, though on the fallback it has `data`.
    for (const [name, x] of feeds) if (!("destroy" in x)) this.#spare.set(name, x.data.buffer);
  }

  clear() {
    this.#spare.clear();
  }
}
