//! Queries, reductions and traces over timed automata.
