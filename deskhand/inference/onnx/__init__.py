"""The encoder, reranker and entailment model, exported to int8 ONNX and served from it."""
