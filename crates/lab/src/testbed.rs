//! Real devices and interfaces that stand in for a topology's nodes.

use std::path::PathBuf;

use crate::{Effect, Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Testbed {
    pub devices: Vec<Device>,
    pub consent: Consent,
}

#[derive(Clone, Debug, Default)]
pub struct Device {
    /// The node that it stands in for.
    pub node: String,
    /// Without this, the node is some interfaces of this machine, and runs no programs.
    pub ssh: Option<Ssh>,
    /// The topology's name of each interface, and its real one.
    pub interfaces: Vec<(String, String)>,
}

/// What is not given here comes from the user's own SSH configuration.
#[derive(Clone, Debug, Default)]
pub struct Ssh {
    pub host: String,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub identity: Option<PathBuf>,
    pub known_hosts: Option<PathBuf>,
    pub config: Option<PathBuf>,
}

/// What may be done beyond observing. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Consent(pub Vec<Effect>);

impl Consent {
    pub fn allows(&self, effect: Effect) -> bool {
        effect == Effect::Observe || self.0.contains(&effect)
    }

    /// `what` is the action that needs it, as in "run `reboot` on DUT".
    pub(crate) fn require(&self, effect: Effect, what: impl std::fmt::Display) -> Result<()> {
        let word = match effect {
            _ if self.allows(effect) => return Ok(()),
            Effect::Observe | Effect::Send => "",
            Effect::Configure => " and `allow: [configure]`",
            Effect::Load => " and `allow: [load]`",
            Effect::Malformed => " and `allow: [malformed]`",
        };
        Err(Error::Refused(format!(
            "refusing to {what}: that needs `mode: active`{word} in the testbed file"
        )))
    }
}

impl Device {
    pub(crate) fn real_name(&self, interface: &str) -> Option<&str> {
        let found = self.interfaces.iter().find(|(name, _)| name.eq_ignore_ascii_case(interface));
        found.map(|(_, real)| real.as_str())
    }

    /// An interface that the testbed does not name is never touched.
    pub(crate) fn named(&self, interface: &str) -> Result<&str> {
        let missing = || format!("the testbed file gives no real interface for {}:{interface}", self.node);
        self.real_name(interface).ok_or_else(|| Error::Invalid(missing()))
    }
}
