sources: [reviews.py]
requirements: requirements.txt
# One copy of the model, which gets all the CPUs as threads.
workers: 1

functions:
  reviews.sentiment:
    # A forward pass holds every row's activations, each padded to the longest text.
    arrow_batch_size: 32
