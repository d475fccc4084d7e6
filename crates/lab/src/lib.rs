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
mod testbed;
mod topology;
mod traffic;

pub use command::{Command, find_program};
pub use error::{Error, Result};
pub use events::{Events, now};
pub use lab::{Effect, Lab};
pub use node::{Machine, Node};
pub use port::{Frame, Port};
pub use prefix::Prefix;
pub use process::{Exit, Output, Process, Signal};
pub use shape::{Shape, line_bits};
pub use testbed::{Consent, Device, Ssh, Testbed};
pub use topology::{Bridge, End, Interface, Link, NodeSpec, Route, Topology};
pub use traffic::{Counting, Generator, TAG_LENGTH, Tally, Trial};

/// A temporary folder that only this user can enter.
pub fn private_folder() -> Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    error::Doing::doing(builder.prefix("wireproof-").tempdir(), "make a temporary folder")
}

/// Locks a mutex. What our mutexes guard stays whole when a caller's closure panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
