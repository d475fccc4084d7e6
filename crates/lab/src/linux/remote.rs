//! A node that is a real device, reached over SSH. Its links and addresses are set with its own `ip`.
//!
//! Every change needs consent, and is entered in the connection's list of things to undo before it is made.

use std::path::{Component, Path};
use std::time::Duration;

use super::ssh::{ABANDONED, Connection, PATIENCE, SSH_FAILED, quote};
use crate::error::{Doing, invalid};
use crate::events::Events;
use crate::{Command, Consent, Device, Effect, Error, Exit, Machine, Output, Prefix, Process, Result, Ssh};

/// The exit code with which a shell says that it found no such program.
const NOT_FOUND: Exit = Exit::Code(127);

pub(super) struct RemoteNode {
    device: Device,
    consent: Consent,
    connection: Connection,
}

fn line(words: &[&str]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

fn words(command: &Command) -> Vec<&str> {
    [&command.program].into_iter().chain(&command.arguments).map(String::as_str).collect()
}

fn with_environment(command: &Command) -> String {
    let variables = command.environment.iter().map(|(name, value)| quote(&format!("{name}={value}")) + " ");
    format!("env -- {}{}", variables.collect::<String>(), line(&words(command)))
}

impl RemoteNode {
    pub(super) fn connect(
        device: &Device,
        ssh: &Ssh,
        consent: &Consent,
        events: &Events,
    ) -> Result<RemoteNode> {
        let connection = Connection::open(ssh, consent.allows(Effect::Configure), events)?;
        Ok(RemoteNode { device: device.clone(), consent: consent.clone(), connection })
    }

    pub(super) fn disconnect(&self) -> Result<()> {
        self.connection.close()
    }

    fn may(&self, what: impl std::fmt::Display) -> Result<()> {
        self.consent.require(Effect::Configure, format_args!("{what} on {}", self.name()))
    }

    /// The output of a command that must succeed.
    fn ask(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.run(
            &Command::new(words[0]).args(words[1..].iter().copied()).stdin(input).observing(),
            PATIENCE,
        )?;
        if output.exit.success() && !output.truncated {
            return Ok(output.stdout);
        }
        let said = format!("it {}: {}", output.exit, String::from_utf8_lossy(&output.stderr).trim());
        Err(std::io::Error::other(said)).doing(format_args!("run `{}` on {}", line(words), self.name()))
    }

    fn change(&self, words: &[&str], undo: &str) -> Result<()> {
        self.may(format_args!("run `{}`", line(words)))?;
        self.connection.undo_later(undo)?;
        self.ask(words, &[]).map(drop)
    }

    /// What `ip` says of an interface's link or addresses, word by word.
    fn show(&self, object: &str, interface: &str) -> Result<Vec<String>> {
        let said = self.ask(&["ip", "-o", object, "show", "dev", self.device.named(interface)?], &[])?;
        Ok(String::from_utf8_lossy(&said).split_whitespace().map(str::to_owned).collect())
    }

    fn link_property(&self, interface: &str, name: &str) -> Result<String> {
        let found = self.show("link", interface)?.into_iter().skip_while(|word| word != name).nth(1);
        found.ok_or_else(|| invalid!("{}:{interface} has no {name}", self.name()))
    }

    /// The undoing of `verb` is a no-op if the address is already as it was.
    fn change_address(&self, verb: &str, interface: &str, address: Prefix) -> Result<()> {
        let (real, text) = (self.device.named(interface)?, address.to_string());
        let was_set = self.addresses(interface)?.contains(&address);
        let ip = |verb| line(&["ip", "address", verb, &text, "dev", real]);
        let undo = if was_set { ip("replace") } else { format!("{{ {} && {}; }}", ip("replace"), ip("del")) };
        self.change(&["ip", "address", verb, &text, "dev", real], &undo)
    }

    /// A device's own files are never overwritten.
    fn check_private(&self, path: &str) -> Result<()> {
        self.may(format_args!("write {path}"))?;
        let inside = Path::new(self.directory()).join(path);
        if inside.starts_with(self.directory())
            && !inside.components().any(|part| part == Component::ParentDir)
        {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "refusing to write {path} on {}: on a real device, a driver writes only in its own folder",
            self.name()
        )))
    }
}

impl Machine for RemoteNode {
    fn name(&self) -> &str {
        &self.device.node
    }

    fn directory(&self) -> &str {
        &self.connection.directory
    }

    fn interface<'a>(&'a self, name: &'a str) -> &'a str {
        self.device.real_name(name).unwrap_or(name)
    }

    fn spawn(&self, command: &Command) -> Result<Process> {
        let words = words(command);
        if !command.observing {
            self.may(format_args!("run `{}`", words.join(" ")))?;
        }
        self.connection.spawn(&with_environment(command), &line(&words), &command.input)
    }

    fn run(&self, command: &Command, timeout: Duration) -> Result<Output> {
        let output = self.spawn(command)?.finish(timeout);
        match output.exit {
            SSH_FAILED => Err(self.connection.failure(&output.stderr)),
            NOT_FOUND if output.stderr.starts_with(b"env:") => {
                Err(invalid!("the program `{}` is not installed on {}", command.program, self.name()))
            }
            _ => Ok(output),
        }
    }

    fn write(&self, path: &str, contents: &[u8]) -> Result<()> {
        self.check_private(path)?;
        self.ask(&["sh", "-c", r#"mkdir -p -- "$(dirname -- "$0")" && cat > "$0""#, path], contents).map(drop)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.ask(&["cat", "--", path], &[])
    }

    fn create_dir(&self, path: &str) -> Result<()> {
        self.check_private(path)?;
        self.ask(&["mkdir", "-p", "--", path], &[]).map(drop)
    }

    fn set_link(&self, interface: &str, up: bool) -> Result<()> {
        let flags =
            self.show("link", interface)?.into_iter().find(|word| word.starts_with('<')).unwrap_or_default();
        let was_up = flags.split(['<', ',', '>']).any(|flag| flag == "UP");
        let real = self.device.named(interface)?;
        let ip = |up| ["ip", "link", "set", "dev", real, if up { "up" } else { "down" }];
        // Linux forgets an interface's IPv6 addresses when it goes down.
        let kept = self.addresses(interface)?.into_iter().filter(|prefix| match prefix.address {
            std::net::IpAddr::V6(address) => !up && !address.is_unicast_link_local(),
            std::net::IpAddr::V4(_) => false,
        });
        let kept: Vec<_> = kept.collect();
        self.change(&ip(up), &line(&ip(was_up)))?;
        kept.into_iter().try_for_each(|address| {
            self.ask(&["ip", "address", "replace", &address.to_string(), "dev", real], &[]).map(drop)
        })
    }

    fn set_mtu(&self, interface: &str, mtu: u32) -> Result<()> {
        let (real, old, new) =
            (self.device.named(interface)?, self.link_property(interface, "mtu")?, mtu.to_string());
        let ip = |mtu| ["ip", "link", "set", "dev", real, "mtu", mtu];
        if old == new { Ok(()) } else { self.change(&ip(&new), &line(&ip(&old))) }
    }

    fn mac(&self, interface: &str) -> Result<[u8; 6]> {
        let text = self.link_property(interface, "link/ether")?;
        let bytes: Option<Vec<u8>> = text.split(':').map(|byte| u8::from_str_radix(byte, 16).ok()).collect();
        bytes.and_then(|bytes| bytes.try_into().ok()).ok_or_else(|| invalid!("`{text}` is not a MAC address"))
    }

    fn addresses(&self, interface: &str) -> Result<Vec<Prefix>> {
        let words = self.show("address", interface)?;
        words
            .windows(2)
            .filter(|pair| matches!(&*pair[0], "inet" | "inet6"))
            .map(|pair| pair[1].parse())
            .collect()
    }

    fn add_address(&self, interface: &str, address: Prefix) -> Result<()> {
        self.change_address("replace", interface, address)
    }

    fn remove_address(&self, interface: &str, address: Prefix) -> Result<()> {
        self.change_address("del", interface, address)
    }

    fn sysctl(&self, key: &str, value: &str) -> Result<()> {
        let path = format!("/proc/sys/net/{}", super::network::sysctl_path(key)?);
        let old =
            String::from_utf8_lossy(&self.read(&path)?).split_whitespace().collect::<Vec<_>>().join(" ");
        let set = |value| ["sh", "-c", r#"echo "$1" > "$0""#, &path, value];
        if old == value { Ok(()) } else { self.change(&set(value), &line(&set(&old))) }
    }

    fn shell(&self) -> Result<()> {
        self.may("open a shell")?;
        self.connection.shell()
    }

    fn run_if_abandoned(&self, commands: &[Command]) -> Result<()> {
        let line = |command: &Command| {
            format!(
                "printf %s {} | {}\n",
                quote(&String::from_utf8_lossy(&command.input)),
                with_environment(command)
            )
        };
        self.write(ABANDONED, commands.iter().map(line).collect::<String>().as_bytes())
    }

    fn is_reachable(&self) -> bool {
        self.ask(&["true"], &[]).is_ok()
    }

    fn transcript(&self) -> Option<String> {
        Some(self.connection.transcript())
    }
}
