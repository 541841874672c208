"""The site's live demos: networks exported to ONNX, and the runtime that runs them."""
