"""Writes small `.webnn` files, from text or from the IR."""

from webnn_graph.emitters.base import EMITTERS, Output
from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.target import Target

SAMPLE = r"""webnn_graph "a \"sample\"" v2 @quantized {
  #@names {"x": "x:0"}
  inputs { x: f32[dyn("n", 8), 4]; }  # a plain comment
  consts {
    w: f32[4, 4] @scalar(0.5);
    k: u8[2] @bytes([7, 9]);
  }
  nodes {
    t = matmul(x, w);  #@origin ["/dense/MatMul"]
    [a, b] = split(t, splits=[1, 3], axis=1);
    r = reshape(b, newShape=[{"name": "n", "maxSize": 8}, 3, 1]);
    p = pad(r, beginningPadding=[0, 1, 0], endingPadding=[0, 0, 0], value="-Infinity");
    nullable = clamp(p, minValue=-2.5e0, label=null);
    y = reduceSum("nullable", axes=[1], keepDimensions=true);
    c = cast(k, to=int32);
  }
  outputs { y, a; c }
}
"""


def write_text(folder, nodes, inputs="x: f32[2, 3];", consts="", outputs="y"):
    """The inputs are on line 2, the constants on line 3 and the nodes on line 4."""
    path = folder / "g.webnn"
    blocks = {"inputs": inputs, "consts": consts, "nodes": nodes, "outputs": outputs}
    body = "".join(f"{block} {{ {text} }}\n" for block, text in blocks.items())
    path.write_text(f'webnn_graph "g" v2 {{\n{body}}}\n', encoding="utf-8")
    return path


def emit(graph, path, weights=None, inline=False):
    """Write a graph as it is, with no passes."""
    beside = weights or path.with_suffix(".weights"), path.with_suffix(".manifest.json")
    with Staging() as files:
        EMITTERS[path.suffix].emit(graph, Output(path, *beside, inline, Target("webnn"), files))
    return path
