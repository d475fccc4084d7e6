//! Rootless network labs: namespaces, links, processes and packet sockets.
//!
//! A [`Lab`] is built from a [`Topology`]. It needs no root and no other program, has no route out, sees
//! the host's files read-only, and vanishes when it is dropped or its process dies. The types here are
//! portable; all that talks to the kernel is in `linux`.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod command;
mod error;
mod events;
mod lab;
#[cfg(target_os = "linux")]
mod linux;
mod node;
mod port;
mod prefix;
mod process;
mod shape;
mod topology;

pub use command::{Command, find_program};
pub use error::{Error, Result};
pub use events::now;
pub use lab::{Effect, Lab};
pub use node::{Machine, Node};
pub use port::{Frame, Port};
pub use prefix::Prefix;
pub use process::{Exit, Output, Process, Signal};
pub use shape::{Shape, line_bits};
pub use topology::{Bridge, End, Interface, Link, NodeSpec, Route, Topology};

/// Locks a mutex. What our mutexes guard stays whole when a caller's closure panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
