"""Joining PyTorch modules into one ONNX graph, with a loop that PyTorch cannot export."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

OPSET = 20
logging.getLogger('onnx_ir').setLevel(logging.ERROR)  # it remarks on the exporter's own output


def exported(module: nn.Module, *inputs: tuple[Tensor, Sequence[int]]) -> onnx.GraphProto:
    """Each input is an example, and those of its axes whose lengths vary."""
    with warnings.catch_warnings(action='ignore'):  # torchvision's, about its own internals
        program: Any = torch.onnx.export(
            module.eval().requires_grad_(False),
            tuple(example for example, _ in inputs),
            dynamic_shapes=[dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in inputs],
            opset_version=OPSET,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    return program.model_proto.graph


def _copies(sources: Sequence[str], targets: Sequence[str]) -> list[onnx.NodeProto]:
    pairs = zip(sources, targets, strict=True)
    return [onnx.helper.make_node('Identity', [source], [target]) for source, target in pairs]


def _splice(graph: onnx.GraphProto, parts: Mapping[str, onnx.GraphProto]) -> None:
    nodes = []
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField('g'):
                _splice(attribute.g, parts)
        if node.op_type not in parts:
            nodes.append(node)
            continue
        # Without `value_info`: each part has its own meaning for a length's name, such as u0.
        part = onnx.compose.add_prefix_graph(parts[node.op_type], f'{node.op_type}/')
        inputs, outputs = ([value.name for value in end] for end in (part.input, part.output))
        nodes += [*_copies(node.input, inputs), *part.node, *_copies(outputs, node.output)]
        graph.initializer.extend(part.initializer)
    graph.ClearField('node')
    graph.node.extend(nodes)


def joined(outline: str, parts: Mapping[str, onnx.GraphProto]) -> onnx.ModelProto:
    """``outline`` is a graph in ONNX's text syntax, which calls each of the ``parts`` once."""
    _splice(graph := onnx.parser.parse_graph(outline), parts)
    return onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid('', OPSET)]
    )
