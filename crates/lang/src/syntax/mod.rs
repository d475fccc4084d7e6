//! From text to syntax trees. Nothing here knows what a name stands for.

pub(crate) mod ast;
mod automaton;
mod declaration;
mod expression;
pub(crate) mod lexer;
mod network;
pub(crate) mod parser;
pub(crate) mod query;
pub(crate) mod tchecker;
pub(crate) mod xml;
