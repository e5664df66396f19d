"""What the commands need of ONNX beyond the board's reader and printers."""
