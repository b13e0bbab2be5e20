description: Uses the keys for padding, stages and compression.
extends: optimize
pad_dims: {past: 8, new: 16}
stages: true
compress: int8
