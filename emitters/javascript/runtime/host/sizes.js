// Makes dimensions of a tensor's elements, as the axes of an empty tensor.

/** @type {HostStep} */
export async function hostSizes([input], { elements }, scope) {
  const { data } = await scope.read(input);
  const sizes = elements.map((/** @type {number} */ i) => Number(data[i]));
  return [{ dataType: "uint8", shape: [0, ...sizes], data: new Uint8Array() }];
}
