"""ONNX and TFLite models, behind the table in `formats`.

It opens a file as an `interface.ModelFile`, to print, or as a `network.Network`, to run.
"""
