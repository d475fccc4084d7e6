//! What can be done to a node, be it a namespace or a device reached over SSH.

use std::sync::Arc;
use std::time::Duration;

use crate::{Bridge, Command, Error, Output, Prefix, Process, Result, Route};

pub type Node = Arc<dyn Machine>;

/// Interfaces go by the names that the topology gives them. A lab's nodes can do all of this; a testbed's
/// refuse what they cannot.
pub trait Machine: Send + Sync {
    fn name(&self) -> &str;

    /// The node's own run directory, where its programs start.
    fn directory(&self) -> &str;

    /// What the node itself calls an interface.
    fn interface<'a>(&'a self, name: &'a str) -> &'a str {
        name
    }

    fn spawn(&self, _command: &Command) -> Result<Process> {
        Err(unable(self.name(), "run programs"))
    }

    /// Runs a command to its end, or kills it after `timeout`. Daemons that it starts live on.
    fn run(&self, command: &Command, timeout: Duration) -> Result<Output> {
        Ok(self.spawn(command)?.finish(timeout))
    }

    /// Writes a file that only this node sees. Outside the node's private folders, it must take the place
    /// of a file of the host's.
    fn write(&self, _path: &str, _contents: &[u8]) -> Result<()> {
        Err(unable(self.name(), "hold files"))
    }

    fn read(&self, _path: &str) -> Result<Vec<u8>> {
        Err(unable(self.name(), "hold files"))
    }

    fn create_dir(&self, _path: &str) -> Result<()> {
        Err(unable(self.name(), "hold files"))
    }

    /// Returns once a link that comes up can carry frames.
    fn set_link(&self, _interface: &str, _up: bool) -> Result<()> {
        Err(unable(self.name(), "have its links changed"))
    }

    fn set_mtu(&self, _interface: &str, _mtu: u32) -> Result<()> {
        Err(unable(self.name(), "have its links changed"))
    }

    fn mac(&self, interface: &str) -> Result<[u8; 6]>;

    fn addresses(&self, interface: &str) -> Result<Vec<Prefix>>;

    fn add_address(&self, _interface: &str, _address: Prefix) -> Result<()> {
        Err(unable(self.name(), "have its addresses changed"))
    }

    fn remove_address(&self, _interface: &str, _address: Prefix) -> Result<()> {
        Err(unable(self.name(), "have its addresses changed"))
    }

    fn add_route(&self, _route: &Route) -> Result<()> {
        Err(unable(self.name(), "be given routes"))
    }

    /// Sets one of the node's `net.*` kernel settings.
    fn sysctl(&self, _key: &str, _value: &str) -> Result<()> {
        Err(unable(self.name(), "have kernel settings changed"))
    }

    /// Makes a kernel bridge. Without STP, its ports forward by the time that this returns.
    fn add_bridge(&self, _bridge: &Bridge) -> Result<()> {
        Err(unable(self.name(), "be made a kernel bridge"))
    }

    /// Sets the options of a bridge and of its ports.
    fn configure_bridge(&self, _bridge: &Bridge) -> Result<()> {
        Err(unable(self.name(), "be made a kernel bridge"))
    }

    /// Ends all the node's programs, daemons too, and empties its private folders.
    fn reset(&self) -> Result<()> {
        Err(unable(self.name(), "be reset"))
    }

    /// Gives the user a shell on the node, and returns when it ends.
    fn shell(&self) -> Result<()> {
        Err(unable(self.name(), "give a shell"))
    }

    /// Has a real device run these commands if it is left before they are withdrawn by another call, as when
    /// this process is killed. A lab's node vanishes, and needs none.
    fn run_if_abandoned(&self, _commands: &[Command]) -> Result<()> {
        Ok(())
    }

    /// If not, the end of a program says nothing about the program.
    fn is_reachable(&self) -> bool {
        true
    }

    /// All that was said to a real device, and its answers.
    fn transcript(&self) -> Option<String> {
        None
    }
}

fn unable(node: &str, what: &str) -> Error {
    Error::Invalid(format!("on this testbed, {node} cannot {what}"))
}
