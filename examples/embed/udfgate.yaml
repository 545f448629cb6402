sources: [minilm.py]
requirements: requirements.txt

functions:
  minilm.embed:
    # A forward pass holds every row's activations, each padded to the longest text.
    arrow_batch_size: 32
