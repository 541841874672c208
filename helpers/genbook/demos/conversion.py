"""Write a demo's graphs as ONNX files, and its constants as JSON."""

import json
import logging
import warnings
from pathlib import Path

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from helpers.genbook.demos.networks import DEMO_FACTORIES

OPSET_VERSION = 18


def export_demo(name: str, output_directory: Path) -> None:
    demo = DEMO_FACTORIES[name]()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    for graph_name, graph in demo.graphs.items():
        inputs = graph.example_inputs
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph.eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=list(graph.function(**inputs)),
                opset_version=OPSET_VERSION,
                verbose=False,
            )
        assert program is not None
        ClearMetadataAndDocStringPass()(program.model)  # stack traces contain local paths
        program.save(output_directory / f"{graph_name}.onnx", external_data=False)
    constants = json.dumps(demo.constants)
    (output_directory / "constants.json").write_text(constants, encoding="utf-8")
