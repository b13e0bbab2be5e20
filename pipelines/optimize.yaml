description: The default pipeline, with weight expressions folded and rewrites for speed.
extends: default
insert:
  - before: compress
    passes:
      - simplify
      - eliminate-common-subexpressions
      - fuse-operators
      - fold-into-weights
      - share-heads
      - fold-constants: {max_bytes: 33554432}
      - simplify
      - eliminate-common-subexpressions
      - eliminate-dead-code
