// Loop. The carried values stay on the device from trip to trip.

import { isSameShape } from "../arrays.js";
import { zeros } from "../program.js";
import { namedInputs } from "./stage.js";

/** @type {HostStep} */
export async function hostLoop([trips, going, ...operands], options, scope) {
  const { body, carried, dataTypes, shapes } = options;
  const [most] = (await scope.read(trips)).data;
  /** @type {Place[]} */
  const places = options.places.map((/** @type {Place} */ place, /** @type {number} */ i) => {
    if (i >= carried) return "host";
    return place === "keep" ? place : "device";
  });
  let state = operands.slice(0, carried);
  /** @type {HostTensor[][]} */
  const columns = places.slice(carried).map(() => []);
  for (let trip = 0; trip < most && (await scope.read(going)).data[0]; trip++) {
    /** @type {HostTensor} */
    const number = { dataType: "int64", shape: [], data: BigInt64Array.of(BigInt(trip)) };
    const given = namedInputs([number, going, ...state, ...operands.slice(carried)], options);
    const [next, ...results] = await scope.call(body, given, ["host", ...places]);
    [going, state] = [next, results.slice(0, carried)];
    for (const [i, parts] of columns.entries()) parts.push(await scope.read(results[carried + i]));
    scope.releaseAllBut([going, ...state]);
  }
  const stacks = columns.map((parts, i) =>
    stacked(parts, { dataType: dataTypes[carried + i], shape: shapes[carried + i] }),
  );
  return [...state, ...stacks];
}

/** @type {(parts: HostTensor[], ifNone: Descriptor) => HostTensor} */
function stacked(parts, ifNone) {
  if (!parts.length) return zeros(ifNone);
  const [{ dataType, shape }] = parts;
  const result = zeros({ dataType, shape: [parts.length, ...shape] });
  parts.forEach((part, i) => {
    if (!isSameShape(part.shape, shape)) {
      throw new RangeError(`A loop cannot stack the shapes [${shape}] and [${part.shape}].`);
    }
    result.data.set(/** @type {any} */ (part.data), i * part.data.length);
  });
  return result;
}
