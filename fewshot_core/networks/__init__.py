"""The torch modules. Training fits them and exports them as ONNX."""
