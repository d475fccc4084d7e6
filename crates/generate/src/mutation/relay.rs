//! The mutants of a relay's automata. The first of them is the model that a mutant may refine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use wireproof_base::{Diagnostics, Verdict};
use wireproof_judge::observers;
use wireproof_lang::model::Model;
use wireproof_suite::format::topology::Topology;
use wireproof_suite::run::{Frame, JudgeRequest, Judgement, Outcome, Peer, Stop};
use wireproof_wire::Mac;
use wireproof_wire::capture::{Direction, Statistics, Writer};

use super::operators::{Mutant, mutants};
use super::{Score, Species, Trial, score};
use crate::relay::{Blueprint, Relay, RelayDevice};

/// The size at which mutants are listed, and compared with the model.
const PORTS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(20);

struct Relays<'a> {
    relay: &'a Relay,
    mutants: &'a [Mutant],
    /// For each mutant, the device that it comes from, and its place among those that are described alike.
    origins: Vec<(usize, usize)>,
}

/// A mutant's position, and its blueprints by number of ports.
type Specimen = (Option<usize>, Mutex<HashMap<usize, Arc<Blueprint>>>);

fn is_alike(a: &Mutant, b: &Mutant) -> bool {
    a.place == b.place && a.description == b.description
}

fn listed(relay: &Relay, model: &Model) -> Vec<Mutant> {
    mutants(model, |channel| model.channels[channel].name == relay.outline.actions[1])
}

pub fn score_relay(relay: &Relay, trial: &Trial) -> Result<Score, Diagnostics> {
    let (mut all, mut origins) = (Vec::new(), Vec::new());
    for (device, name) in relay.outline.devices.iter().enumerate() {
        let own = listed(relay, &relay.document.instantiate(&format!("{name}({PORTS})"))?);
        origins.extend(
            (0..own.len())
                .map(|at| (device, own[..at].iter().filter(|other| is_alike(other, &own[at])).count())),
        );
        all.extend(own);
    }
    let placed = |fault| Diagnostics { sources: relay.document.sources().clone(), list: vec![fault] };
    score(&Relays { relay, mutants: &all, origins }, &all, trial).map_err(placed)
}

impl Relays<'_> {
    /// The same mutant of the automaton at another size, or in other company.
    fn counterpart(&self, at: usize, model: &Model) -> Option<Mutant> {
        listed(self.relay, model)
            .into_iter()
            .filter(|one| is_alike(one, &self.mutants[at]))
            .nth(self.origins[at].1)
    }

    fn blueprint(&self, mutant: Option<usize>, ports: usize) -> Result<Blueprint, Diagnostics> {
        let model = self
            .relay
            .instance(&self.relay.outline.devices[mutant.map_or(0, |at| self.origins[at].0)], ports)?;
        let Some(mutant) = mutant.and_then(|at| self.counterpart(at, &model)) else {
            return Blueprint::new(self.relay, &model);
        };
        let mut blueprint = Blueprint::new(self.relay, &mutant.model)?;
        (blueprint.quirk, blueprint.favourite) = (mutant.quirk, mutant.edges);
        Ok(blueprint)
    }
}

impl Species for Relays<'_> {
    type Specimen = Specimen;

    const RUNS: usize = 4;

    fn specimen(&self, mutant: Option<usize>) -> crate::Result<Specimen> {
        Ok((mutant, Mutex::default()))
    }

    fn refines(&self, (mutant, _): &Specimen) -> bool {
        let Some(at) = mutant.filter(|&at| self.mutants[at].quirk.is_none()) else { return false };
        let [own, model] =
            [self.origins[at].0, 0].map(|device| format!("{}({PORTS})", self.relay.outline.devices[device]));
        let settings =
            wireproof_refine::Settings { threads: 1, timeout: Some(PATIENCE), ..Default::default() };
        let change = |model: &Model| self.counterpart(at, model).map(|mutant| mutant.model);
        wireproof_refine::variant_refines(&self.relay.document, &own, &change, &model, &settings)
            .is_ok_and(|outcome| outcome.verdict == Verdict::Pass)
    }

    fn device(
        &self,
        (mutant, blueprints): &Specimen,
        run: usize,
        macs: &[Mac],
        seed: u64,
    ) -> Outcome<Box<dyn Peer>> {
        let mut blueprints = blueprints.lock().unwrap_or_else(PoisonError::into_inner);
        let blueprint = match blueprints.get(&macs.len()) {
            Some(known) => known.clone(),
            None => Arc::new(self.blueprint(*mutant, macs.len()).map_err(Stop::error)?),
        };
        blueprints.insert(macs.len(), blueprint.clone());
        Ok(Box::new(RelayDevice::new(blueprint, seed, run.is_multiple_of(2))))
    }

    fn judge(
        &self,
        request: &JudgeRequest,
        topology: &Topology,
        captures: &[Vec<Frame>],
        end: Duration,
    ) -> Outcome<Judgement> {
        let (folder, mut ports) = (tempfile::tempdir()?, Vec::new());
        for &port in &request.ports {
            let mut writer = Writer::new(Vec::new())?;
            let interface = writer.interface(&topology.ports[port].name)?;
            for frame in &captures[port] {
                let direction = if frame.outgoing { Direction::Out } else { Direction::In };
                writer.frame(interface, frame.time.as_nanos() as u64, Some(direction), &frame.bytes)?;
            }
            let received = captures[port].len() as u64;
            writer.statistics(
                interface,
                Statistics {
                    start: Some(0),
                    end: Some(end.as_nanos() as u64),
                    received: Some(received),
                    dropped: 0,
                },
            )?;
            let path = folder.path().join(format!("{port}.pcapng"));
            std::fs::write(&path, writer.finish()?)?;
            ports.push(observers::Port {
                path,
                name: topology.label(port),
                hosts: vec![topology.ports[port].mac],
                offset: 0,
            });
        }
        let settings = observers::Settings { from_boot: request.from_boot, ..Default::default() };
        let judged = observers::judge(&self.relay.document, &ports, &settings).map_err(Stop::error)?;
        Ok(Judgement {
            verdict: judged.verdict,
            findings: judged.findings,
            reasons: judged.reason.into_iter().collect(),
            coverage: Vec::new(),
        })
    }
}
