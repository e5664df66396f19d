"""ONNX and TFLite files for the commands. `files.open_model` gives either as an `interface.ModelFile`."""
