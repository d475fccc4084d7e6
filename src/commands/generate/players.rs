//! Models that act as devices. The cases of a run share their tables.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use wireproof_generate::{Automaton, Device, Relay};
use wireproof_judge::observers::is_relay;
use wireproof_suite::data::Value;
use wireproof_suite::run::Peer;
use wireproof_wire::Mac;

use super::subject::{automaton, pairs, placed};
use crate::model;

type Constants = Vec<(String, String)>;

#[derive(Default)]
pub struct Players(Mutex<HashMap<(String, Constants), Arc<Automaton>>>);

impl Players {
    pub fn device(
        &self,
        name: &str,
        parameters: &Value,
        defines: &[(String, String)],
        macs: &[Mac],
        seed: u64,
    ) -> anyhow::Result<Box<dyn Peer>> {
        let document = model::read(name)?;
        let declared = document.globals()?.constants;
        let given = pairs(parameters).into_iter();
        let constants: Constants =
            given.chain(defines.iter().cloned()).filter(|(name, _)| declared.contains_key(name)).collect();
        let document = document.with_defines(&constants)?;
        if is_relay(&document) {
            return Ok(Box::new(Relay::new(&document)?.device(macs.len(), seed)?));
        }
        let &[mac] = macs else {
            anyhow::bail!("the model {name} is a device with one interface, not {}", macs.len())
        };
        let (mut known, key) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), (name.to_owned(), constants));
        let automaton = known.get(&key).cloned().map_or_else(|| automaton(&document, Path::new(name)), Ok)?;
        known.insert(key, automaton.clone());
        Ok(Box::new(Device::new(automaton.clone(), mac, seed).map_err(placed(&automaton))?))
    }
}
