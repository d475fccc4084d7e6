//! What can be done to a node, be it a namespace or a device reached over SSH.

use std::sync::Arc;
use std::time::Duration;

use crate::{Bridge, Command, Output, Prefix, Process, Result, Route};

pub type Node = Arc<dyn Machine>;

/// Interfaces go by the names that the topology gives them.
pub trait Machine: Send + Sync {
    fn name(&self) -> &str;

    /// The node's own run directory, where its programs start.
    fn directory(&self) -> &str;

    /// What the node itself calls an interface.
    fn interface<'a>(&'a self, name: &'a str) -> &'a str {
        name
    }

    fn spawn(&self, command: &Command) -> Result<Process>;

    /// Runs a command to its end, or kills it after `timeout`. Daemons that it starts live on.
    fn run(&self, command: &Command, timeout: Duration) -> Result<Output> {
        Ok(self.spawn(command)?.finish(timeout))
    }

    /// Writes a file that only this node sees. Outside the node's private folders, it must take the place
    /// of a file of the host's.
    fn write(&self, path: &str, contents: &[u8]) -> Result<()>;

    fn read(&self, path: &str) -> Result<Vec<u8>>;

    fn create_dir(&self, path: &str) -> Result<()>;

    /// Returns once a link that comes up can carry frames.
    fn set_link(&self, interface: &str, up: bool) -> Result<()>;

    fn set_mtu(&self, interface: &str, mtu: u32) -> Result<()>;

    fn mac(&self, interface: &str) -> Result<[u8; 6]>;

    fn addresses(&self, interface: &str) -> Result<Vec<Prefix>>;

    fn add_address(&self, interface: &str, address: Prefix) -> Result<()>;

    fn remove_address(&self, interface: &str, address: Prefix) -> Result<()>;

    fn add_route(&self, route: &Route) -> Result<()>;

    /// Sets one of the node's `net.*` kernel settings.
    fn sysctl(&self, key: &str, value: &str) -> Result<()>;

    /// Makes a kernel bridge. Without STP, its ports forward by the time that this returns.
    fn add_bridge(&self, bridge: &Bridge) -> Result<()>;

    /// Sets the options of a bridge and of its ports.
    fn configure_bridge(&self, bridge: &Bridge) -> Result<()>;

    /// Ends all the node's programs, daemons too, and empties its private folders.
    fn reset(&self) -> Result<()>;

    /// Gives the user a shell on the node, and returns when it ends.
    fn shell(&self) -> Result<()>;
}
