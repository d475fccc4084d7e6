//! Testbed files (draft section 5): which real device or interface stands in for each node, and what may be
//! done to them. A file that says nothing allows nothing but observing.

mod secrets;

pub use secrets::Secrets;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wireproof_base::{Diagnostic, text};
use wireproof_lab::{self as lab, Effect};

use crate::data::{Entry, Key, Parsed, Shape, Value};
use crate::format::catalog::Catalog;
use crate::format::driver::Driver;

const SSH: Shape = Shape::Short(&[
    Key::required("host", Shape::Prose, "A host name or address, or a name from the SSH configuration"),
    Key::optional("user", Shape::Prose, "Who logs in"),
    Key::optional("port", Shape::Integer, "The server's port"),
    Key::optional("identity", Shape::Prose, "The file of the private key"),
    Key::optional("known-hosts", Shape::Prose, "The file that holds the device's host key"),
    Key::optional("config", Shape::Prose, "An SSH configuration file, in place of the user's"),
]);

const NODE: Shape = Shape::Record(&[
    Key::optional("ssh", SSH, "How the device is reached. Without it, the interfaces are this machine's"),
    Key::optional("driver", Shape::Prose, "The device's driver, or `none`; by default the one of --dut"),
    Key::optional(
        "interfaces",
        Shape::Map(&Shape::Prose),
        "The real name of each interface of the test cases",
    ),
]);

const SECRET: Shape = Shape::Record(&[
    Key::optional("env", Shape::Prose, "The environment variable that holds it"),
    Key::optional("file", Shape::Prose, "The file that holds it"),
]);

pub(crate) const SHAPE: Shape = Shape::Record(&[
    Key::required("testbed", Shape::Prose, "A name for people"),
    Key::optional("mode", Shape::Word(&["passive", "active"]), "`passive`, the default, only observes"),
    Key::optional(
        "allow",
        Shape::List(&Shape::Word(&["configure", "load", "malformed"])),
        "What an active testbed allows beyond sending a few well-formed frames",
    ),
    Key::required("nodes", Shape::Map(&NODE), "What stands in for each node of the test cases"),
    Key::optional("secrets", Shape::Map(&SECRET), "Parameters whose values are kept out of all output"),
]);

#[derive(Debug)]
pub struct Testbed {
    pub site: lab::Testbed,
    /// The nodes that have a driver of their own, or expressly none.
    drivers: Vec<(String, Option<Arc<Driver>>)>,
    /// Values for parameters, to be taken as they are.
    pub secrets: Vec<(String, Value)>,
}

impl Testbed {
    /// Reads a file. What is wrong with it goes to the catalog's problems.
    pub fn load(path: &Path, catalog: &mut Catalog) -> Option<Testbed> {
        let before = catalog.problems.len();
        let text = text::read(path)
            .map_err(|cause| catalog.problems.push(Diagnostic::error(None, cause.to_string())));
        let documents = catalog.documents(&path.to_string_lossy(), &text.ok()?);
        let Ok([mut source]) = <[Value; 1]>::try_from(documents) else {
            if catalog.problems.len() == before {
                let message =
                    format!("{} must hold one testbed, which opens with `testbed: NAME`", path.display());
                catalog.problems.push(Diagnostic::error(None, message));
            }
            return None;
        };
        SHAPE.conform(&mut source, false, &mut catalog.problems);
        if catalog.problems.len() > before {
            return None;
        }
        let folder = std::path::absolute(path)
            .ok()
            .and_then(|path| Some(path.parent()?.to_owned()))
            .unwrap_or_default();
        let mut testbed = read(&source, &folder).map_err(|problem| catalog.problems.push(problem)).ok()?;
        for Entry { key, value, .. } in source["nodes"].entries() {
            match value.get("driver") {
                Some(name) if name.text() != "none" => {
                    testbed.drivers.push((key.clone(), catalog.driver(name, Some(&folder))))
                }
                Some(_) => testbed.drivers.push((key.clone(), None)),
                None => {}
            }
        }
        (catalog.problems.len() == before).then_some(testbed)
    }

    /// The driver that the file gives a node, if it says anything of it.
    pub fn driver(&self, node: &str) -> Option<Option<Arc<Driver>>> {
        self.drivers
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(node))
            .map(|(_, driver)| driver.clone())
    }
}

fn read(source: &Value, folder: &Path) -> Parsed<Testbed> {
    let active = source["mode"].text() == "active";
    if let Some(allow) = source.get("allow").filter(|allow| !active && !allow.items().is_empty()) {
        return Err(allow
            .error("a passive testbed allows nothing")
            .help("add `mode: active`, or remove `allow`"));
    }
    let effect = |word: &Value| match word.text() {
        "configure" => Effect::Configure,
        "load" => Effect::Load,
        _ => Effect::Malformed,
    };
    let consent = source["allow"].items().iter().map(effect).chain(active.then_some(Effect::Send));
    let mut devices: Vec<lab::Device> = Vec::new();
    for node in source["nodes"].entries() {
        if devices.iter().any(|device| device.node.eq_ignore_ascii_case(&node.key)) {
            return Err(Diagnostic::error(node.span, format!("the node `{}` is given twice", node.key)));
        }
        // An empty `ssh:` must not turn a device's interfaces into this machine's.
        let ssh = node.value.entries().iter().find(|entry| entry.key == "ssh");
        let named = |one: &Entry| (one.key.clone(), one.value.text().trim().to_owned());
        devices.push(lab::Device {
            node: node.key.clone(),
            ssh: ssh.map(|ssh| read_ssh(ssh, folder)).transpose()?,
            interfaces: node.value["interfaces"].entries().iter().map(named).collect(),
        });
    }
    let secrets =
        source["secrets"].entries().iter().map(|one| Ok((one.key.clone(), read_secret(one, folder)?)));
    Ok(Testbed {
        site: lab::Testbed { devices, consent: lab::Consent(consent.collect()) },
        drivers: Vec::new(),
        secrets: secrets.collect::<Parsed<_>>()?,
    })
}

/// An existing file, from the testbed file's folder or from `~`.
fn existing(given: &Value, folder: &Path) -> Parsed<PathBuf> {
    let path = match given.text().strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(given.text()),
    };
    if path.exists() { Ok(path) } else { Err(given.error(format!("there is no file {}", path.display()))) }
}

fn read_ssh(Entry { value: ssh, span, .. }: &Entry, folder: &Path) -> Parsed<lab::Ssh> {
    let word = |key| ssh.get(key).map(|value| value.text().trim().to_owned());
    let file = |key| ssh.get(key).map(|given| existing(given, folder)).transpose();
    let port =
        |given: &Value| u16::try_from(given.integer()?).map_err(|_| given.error("a port is at most 65535"));
    Ok(lab::Ssh {
        host: word("host").ok_or_else(|| Diagnostic::error(*span, "`ssh` needs a host"))?,
        user: word("user"),
        port: ssh.get("port").map(port).transpose()?,
        identity: file("identity")?,
        known_hosts: file("known-hosts")?,
        config: file("config")?,
    })
}

/// A secret is never written in the testbed file itself, whose lines are quoted in error messages.
fn read_secret(Entry { value: secret, span, .. }: &Entry, folder: &Path) -> Parsed<Value> {
    let text = match (secret.get("env"), secret.get("file")) {
        (Some(name), None) => std::env::var(name.text().trim())
            .map_err(|_| name.error(format!("the environment variable {name} is not set")))?,
        (None, Some(path)) => {
            text::read(&existing(path, folder)?).map_err(|cause| path.error(cause.to_string()))?
        }
        _ => return Err(Diagnostic::error(*span, "give either `env` or `file`")),
    };

    Ok(Value::new(text.trim_end_matches(['\r', '\n'])).at(*span))
}
