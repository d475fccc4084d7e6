//! Models of relays: devices with ports, which pass frames on and are judged by observers.

mod cases;
mod device;
mod tour;

use wireproof_base::{Diagnostic, Diagnostics};
use wireproof_engine::{Options, Program};
use wireproof_judge::observers::{Outline, outline};
use wireproof_lang::Document;
use wireproof_lang::model::Model;

pub(crate) use device::Blueprint;
pub use device::RelayDevice;

type Result<T> = std::result::Result<T, Diagnostics>;

/// The addresses that a device can tell apart.
const ADDRESSES: u32 = 32;

/// A model whose `wire` block describes a relay.
pub struct Relay {
    pub(crate) document: Document,
    pub(crate) outline: Outline,
}

impl Relay {
    pub fn new(document: &Document) -> Result<Relay> {
        let relay = Relay { document: document.clone(), outline: outline(document)? };
        if relay.outline.devices.is_empty() {
            let fault = Diagnostic::error(None, "the `wire` block names no device");
            return Err(relay.placed(fault.help(
                "add its automaton, whose one parameter is its number of ports, as in `device Bridge;`",
            )));
        }
        Ok(relay)
    }

    fn placed(&self, fault: Diagnostic) -> Diagnostics {
        Diagnostics { sources: self.document.sources().clone(), list: vec![fault] }
    }

    /// One of the device's automata, with room for the addresses of a test.
    pub(crate) fn instance(&self, automaton: &str, ports: usize) -> Result<Model> {
        let widened: Vec<_> = self.outline.values.iter().map(|name| (name, ADDRESSES.to_string())).collect();
        self.document.clone().with_defines(&widened)?.instantiate(&format!("{automaton}({ports})"))
    }
}

pub(crate) fn compile(model: &Model) -> Result<Program> {
    Program::compile(model, Options { open: true, ..Options::default() })
        .map_err(|fault| Diagnostics { sources: model.sources.clone(), list: vec![fault] })
}

fn channel(model: &Model, name: &str) -> crate::Result<usize> {
    let found = model.channels.iter().position(|channel| channel.name == name && !channel.hidden);
    found.ok_or_else(|| Diagnostic::error(None, format!("the relay's automata have no action `{name}`")))
}
