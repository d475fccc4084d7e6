//! Results of `check`, `refines` and `selfsim`.
