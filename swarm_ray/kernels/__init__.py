"""What compiled kernels are built from: the compiler's options, vectors, and shared layouts."""
