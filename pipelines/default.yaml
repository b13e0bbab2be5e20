description: Resolve shapes and constants, lower to WebNN, and legalize for the target.
passes:
  - bind-dimensions
  - select-outputs
  - propagate-shapes
  - add-host-steps
  - rewrite-masks
  - fold-constants
  - eliminate-dead-code
  - check-static
  - unfuse-quantized
  - lower
  - eliminate-common-subexpressions
  - eliminate-dead-code
  - compress
  - float16-arithmetic
  - integer-kernels
  - split-stages
  - legalize
  - eliminate-dead-code
