"""Turns a safetensors model into a GGUF file, without PyTorch."""
