//! Trace inclusion, simulation relations and self-similarity of I/O automata.
