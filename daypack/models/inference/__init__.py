"""BERT and ModernBERT on ONNX Runtime in int8: a graph is built from safetensors once, then only loaded."""
