//! Vectorised difference-bound matrices.
