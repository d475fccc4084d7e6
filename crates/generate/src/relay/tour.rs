//! Chooses the frames for a relay: every input of the model's environment, in each state in which the
//! device comes to rest, for each way to place the hosts.

use std::collections::{BTreeMap, BTreeSet};

use wireproof_engine::{Anywhere, Label, Moves, Program, Stepper};
use wireproof_wire::Layouts;

use super::{Relay, Result, channel, compile};

/// The first of these that a model declares gives the inputs.
const ENVIRONMENTS: [&str; 2] = ["PropertyEnvironment", "Environment"];
const MAX_STATES: usize = 200_000;
const MAX_STEPS: usize = 1000;

/// A message with its lowest serial number, and then a port.
pub(super) type Input = Vec<i32>;
/// The port behind which each address lies.
pub(super) type Homes = BTreeMap<i32, i32>;

pub(super) struct Tour {
    pub homes: Homes,
    pub inputs: Vec<Input>,
}

pub(super) struct Tours {
    pub list: Vec<Tour>,
    /// The device's edges that they take, as processes and positions.
    pub taken: BTreeSet<(usize, usize)>,
}

impl Relay {
    /// Each input that the environment can give, with the places of the hosts that it has shown by then.
    fn inputs(&self, ports: usize) -> Result<BTreeSet<(Homes, Input)>> {
        let declared = self.document.definitions();
        let name = ENVIRONMENTS.into_iter().find(|name| declared.iter().any(|one| one.name == *name));
        let missing = || {
            wireproof_base::Diagnostic::error(
                None,
                "the model has no automaton `Environment` to give a relay its frames",
            )
        };
        let model = self
            .document
            .instantiate(&format!("{}({ports})", name.ok_or_else(|| self.placed(missing()))?))?;
        let (program, enter) = (
            compile(&model)?,
            channel(&model, &self.outline.actions[0]).map_err(|fault| self.placed(fault))?,
        );
        let is_source = |field: &&(usize, _)| Layouts::builtin().resolve("eth.src") == Ok(field.1);
        let source = self.outline.fields.iter().find(is_source).map(|field| field.0);
        let (mut stepper, mut moves) = (Stepper::new(&program), Moves::default());
        let (mut open, mut seen, mut all) =
            (vec![(stepper.state().to_vec(), Homes::new())], BTreeSet::new(), BTreeSet::new());
        while let Some((state, homes)) = open.pop() {
            if seen.len() > MAX_STATES {
                return Err(self.placed(wireproof_base::Diagnostic::error(
                    None,
                    format!("the environment has over {MAX_STATES} states"),
                )));
            }
            stepper.load(&state);
            stepper.moves(&mut moves, &mut Anywhere).map_err(|fault| self.placed(fault.diagnostic()))?;
            for &of in moves.list() {
                let mut homes = homes.clone();
                if let Some(label) = moves.label(of).filter(|label| label.channel == enter) {
                    let mut input = label.arguments.to_vec();
                    input[self.outline.serial] = 1;
                    source
                        .into_iter()
                        .for_each(|source| _ = homes.entry(input[source]).or_insert(input[input.len() - 1]));
                    all.insert((homes.clone(), input));
                }
                stepper.fire(&moves, of).map_err(|fault| self.placed(fault.diagnostic()))?;
                let next = (stepper.state().to_vec(), homes);
                open.extend(seen.insert(next.clone()).then_some(next));
                stepper.undo();
            }
        }
        Ok(all)
    }

    pub(super) fn tours(&self, ports: usize) -> Result<Tours> {
        let model = self.document.instantiate(&format!("{}({ports})", self.outline.devices[0]))?;
        let enter = channel(&model, &self.outline.actions[0]).map_err(|fault| self.placed(fault))?;
        let (mut device, all) =
            (Resting { program: compile(&model)?, enter, taken: BTreeSet::new() }, self.inputs(ports)?);
        let hosts = all.iter().map(|(homes, _)| homes.len()).max().unwrap_or(0);
        let mut list = Vec::new();
        for homes in
            all.iter().map(|(homes, _)| homes).filter(|homes| homes.len() == hosts).collect::<BTreeSet<_>>()
        {
            let fitting = all
                .iter()
                .filter(|(shown, _)| shown.iter().all(|(host, port)| homes.get(host) == Some(port)));
            let choices: BTreeSet<&Input> = fitting.map(|(_, input)| input).collect();
            let (mut state, mut done, mut inputs) =
                (Stepper::new(&device.program).state().to_vec(), BTreeSet::new(), Vec::new());
            // What leaves the device where it is comes first, since there may be no way back.
            while let Some((_, input, next)) = choices
                .iter()
                .filter(|&&input| !done.contains(&(state.clone(), input)))
                .map(|&input| (input, device.after(&state, input)))
                .map(|(input, next)| (next != state, input, next))
                .min()
                .filter(|_| inputs.len() < MAX_STEPS)
            {
                done.insert((std::mem::replace(&mut state, next), input));
                inputs.push(input.clone());
            }
            list.push(Tour { homes: homes.clone(), inputs });
        }
        Ok(Tours { list, taken: device.taken })
    }
}

struct Resting {
    program: Program,
    enter: usize,
    taken: BTreeSet<(usize, usize)>,
}

impl Resting {
    /// Where the device comes to rest after an input. Every edge that it could take on the way is noted.
    fn after(&mut self, state: &[i32], input: &Input) -> Vec<i32> {
        let (mut stepper, mut moves) = (Stepper::new(&self.program), Moves::default());
        stepper.load(state);
        let mut listed = stepper.receiving(Label { channel: self.enter, arguments: input }, &mut moves);
        for _ in 0..MAX_STEPS {
            let Some(&first) = moves.list().first().filter(|_| listed.is_ok()) else { break };
            let rules = moves
                .list()
                .iter()
                .flat_map(|&of| moves.rules(of))
                .map(|rule| &self.program.network().rules[rule]);
            self.taken.extend(rules.map(|rule| (rule.process, rule.edge)));
            listed = stepper.fire(&moves, first).and_then(|()| stepper.moves(&mut moves, &mut Anywhere));
        }
        stepper.state().to_vec()
    }
}
