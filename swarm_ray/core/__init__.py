"""What every layer may use: the matrix, the objective, the ONNX builder, the machine."""
