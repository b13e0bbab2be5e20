// Makes this page's WebNN advertise and enforce other limits, until `endSimulation()`.
export default (request) => {
  const { limits, operands } = JSON.parse(request);
  const originals = [];
  const wrap = (owner, name, change) => {
    const original = owner[name];
    originals.push([owner, name, original]);
    owner[name] = function (...args) {
      return change(() => original.apply(this, args), args);
    };
  };
  const check = (name, { dataType, shape }, { dataTypes, rankRange } = {}) => {
    if (dataTypes?.includes(dataType) === false || shape.length > rankRange?.max) {
      throw new TypeError(`Failed to execute '${name}': no ${dataType} of rank ${shape.length}.`);
    }
  };

  const context = globalThis.MLContext.prototype;
  wrap(context, "opSupportLimits", (call) => ({ ...call(), ...limits }));
  wrap(context, "createTensor", (call, [x]) => (check("createTensor", x, limits.input), call()));

  const builder = MLGraphBuilder.prototype;
  wrap(builder, "input", (call, [, x]) => (check("input", x, limits.input), call()));
  wrap(builder, "constant", (call, [x]) => (check("constant", x, limits.constant), call()));
  wrap(builder, "build", (call, [outputs]) => {
    for (const x of Object.values(outputs)) check("build", x, limits.output);
    return call();
  });
  for (const [name, roles] of Object.entries(operands)) {
    wrap(builder, name, (call, args) => {
      roles.forEach((role, i) => {
        for (const x of [args[i]].flat()) if (x?.dataType) check(name, x, limits[name]?.[role]);
      });
      const results = call();
      for (const x of [results].flat()) check(name, x, limits[name]?.output);
      return results;
    });
  }
  globalThis.endSimulation = () => originals.forEach(([owner, name, x]) => (owner[name] = x));
};
