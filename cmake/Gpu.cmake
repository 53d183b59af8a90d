# Defines toposweep_gpu: the code that sees the GPU runtime.
add_library(toposweep_gpu INTERFACE)
