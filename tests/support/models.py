"""Small ONNX models from text, and ONNX Runtime as the oracle for their conversions."""

import re

import numpy as np
import onnx
import onnxruntime

import webnn_graph
from webnn_graph.runtime.sessions import session_options


def parse(text, opset=21, **weights):
    """A model from `(float[n, 4] x) => (y) { y = Relu(x) }`; keywords become initializers."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1, "local" : 1]>'
    model = onnx.parser.parse_model(f"{header} model {text}")
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def named_in(text, constants):
    """Those of the constants that the text of a model mentions."""
    words = re.findall(r"\w+", text)
    return {name: x for name, x in constants.items() if name in words}


def oracle_session(model):
    """ONNX Runtime with its optimizer off."""
    options = session_options(optimize=False)
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def reference(model, inputs):
    names = [x.name for x in model.graph.output]
    return dict(zip(names, oracle_session(model).run(None, inputs), strict=True))


def random_inputs(model, seed=0, **dims):
    """Normal floats and small integers, for the given sizes of the named dimensions."""
    rng = np.random.default_rng(seed)
    weights = {x.name for x in model.graph.initializer}
    inputs = {}
    for value in (x for x in model.graph.input if x.name not in weights):
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [dims[x.dim_param] if x.dim_param else x.dim_value for x in tensor.shape.dim]
        low, high = {"i": (-9, 10), "u": (0, 10), "b": (0, 2)}.get(dtype.kind, (None, None))
        data = rng.standard_normal(shape) if low is None else rng.integers(low, high, shape)
        inputs[value.name] = np.asarray(data).astype(dtype)
    return inputs


def assert_close(actual, expected, tolerance=1e-4):
    """Each output has the expected shape, and its values to within `tolerance`."""
    for name, wanted in expected.items():
        assert actual[name].shape == wanted.shape, f"{name}: {actual[name].shape} != {wanted.shape}"
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], wanted, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], wanted, err_msg=name)


def assert_each_close(results, model, runs, tolerance=1e-4):
    """Each of `results` is what the model gives for the inputs at that place in `runs`."""
    for outputs, inputs in zip(results, runs, strict=True):
        assert_close(outputs, reference(model, inputs), tolerance)


def assert_converts(model, folder, sizes=({},), run=webnn_graph.run, suffix=".webnn", **options):
    """The written graph equals the model at each of `sizes`: converted for it, and once for all."""
    options.setdefault("target", "webnn")
    if any(sizes):
        webnn_graph.convert(model, folder / f"dynamic{suffix}", dynamic=True, **options)
    for index, dims in enumerate(sizes):
        inputs = random_inputs(model, index, **dims)
        expected = reference(model, inputs)
        webnn_graph.convert(model, folder / f"static{index}{suffix}", dims=dims, **options)
        for stem in [f"static{index}", "dynamic"] if dims else [f"static{index}"]:
            assert_close(run(folder / f"{stem}{suffix}", inputs), expected)
