//! Test cases: read, checked, planned and run.
