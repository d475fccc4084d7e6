//! The suite of a relay. One device is tested if the model is self-similar, and else a linked pair as well.

use std::fmt::Write;

use wireproof_base::Verdict;
use wireproof_refine::{Chain, Settings};
use wireproof_wire::Layouts;

use super::tour::{Homes, Input, Tour};
use super::{Relay, Result};
use crate::cases::Step;
use crate::suite::{Gap, Suite, Target};
use crate::trace::{counterexample, mismatch};
use crate::words::{Heading, is_deviation, rule_name};
use crate::yaml;

/// The fewest ports with which linked devices have more free ports than one has.
const PORTS: usize = 3;
/// Each frame is sent this often, with another payload each time, so that loss and order show.
const BURST: usize = 8;
/// In bytes. With it, a frame is longer than the least that Ethernet carries.
const FILLER: usize = 62;

/// The lines of a topology: devices in a chain, and a tester on each free port.
fn nodes(sizes: &[usize]) -> String {
    let (mut text, mut testers, devices) = (String::new(), Vec::new(), sizes.len());
    for (device, &size) in (1..).zip(sizes) {
        let name = if devices == 1 { "Device".to_owned() } else { format!("Device{device}") };
        let interface = |port: usize| match port == size && device < devices {
            true => format!("{{name: p{port}, connected_to: \"Device{}:p1\"}}", device + 1),
            false => format!("{{name: p{port}}}"),
        };
        let _ = writeln!(
            text,
            "      - {{name: {name}, role: DUT, interfaces: {}}}",
            yaml::list((1..=size).map(interface))
        );
        let free = (1..=size).filter(|&port| (port > 1 || device == 1) && (port < size || device == devices));
        testers.extend(free.map(|port| format!("{name}:p{port}")));
    }
    for (tester, port) in (1..).zip(testers) {
        let _ = writeln!(
            text,
            "      - {{name: H{tester}, role: tester, interfaces: [{{name: eth0, connected_to: \"{port}\"}}]}}"
        );
    }
    text
}

impl Relay {
    pub fn generate(&self, target: &Target) -> Result<Suite> {
        let automaton = &self.outline.devices[0];
        let chain = Chain::new(automaton, &[PORTS as u32; 2]);
        let is_similar = wireproof_refine::selfsim(&self.document, &chain, None, &Settings::default())?
            .verdict
            == Verdict::Pass;
        let mut references: Vec<String> =
            self.outline.clauses.iter().map(|clause| clause.reference.clone()).collect();
        references.sort();
        references.dedup();
        let why = match is_similar {
            true => format!(
                "Linked copies of {automaton} behave like one, so one device stands for any tree of them."
            ),
            false => format!(
                "Linked copies of {automaton} are not known to behave like one, so a pair is tested too."
            ),
        };
        let (mut cases, mut taken) = (Vec::new(), Vec::new());
        for devices in 1..=if is_similar { 1 } else { 2 } {
            let tours = self.tours(devices * (PORTS - 2) + 2)?;
            for tour in &tours.list {
                let places: Vec<String> = tour.homes.values().map(|port| format!("H{port}")).collect();
                let title = format!(
                    "Relays between hosts at {}{}",
                    places.join(" and "),
                    if devices > 1 { " of a linked pair" } else { "" }
                );
                let purpose = format!(
                    "The device gets each frame of the model's environment, in each state in which it comes to rest. {why}"
                );
                let heading = Heading {
                    kind: if devices > 1 { "pair" } else { "relay" },
                    title,
                    purpose,
                    references: references.clone(),
                };
                let mut case = target.case(cases.len() + 1, &heading, None, &self.steps(tour, BURST, target));
                if devices > 1 {
                    let _ = write!(case.text, "topology:\n    nodes:\n{}", nodes(&[PORTS; 2]));
                }
                cases.push(case);
            }
            taken.extend(tours.taken);
        }
        let (mut suite, model) =
            (Suite::new(target, &nodes(&[PORTS]), cases), self.instance(automaton, PORTS)?);
        for (p, process) in model.processes.iter().enumerate() {
            for (e, edge) in process.edges.iter().enumerate().filter(|(_, edge)| !is_deviation(&edge.guard)) {
                let gap = || Gap { rule: rule_name(&model, (p, e)), place: model.sources.place(edge.span) };
                suite.gaps.extend((!taken.contains(&(p, e))).then(gap));
                suite.edges.1 += 1;
            }
        }
        suite.edges.0 = suite.edges.1 - suite.gaps.len();
        Ok(suite)
    }

    /// The inputs of a trace from `selfsim`, for real devices in the same chain. The observers give the verdict.
    pub fn from_trace(&self, report: &serde_json::Value, target: &Target) -> Result<Suite> {
        let (result, run) = counterexample(report).map_err(|fault| self.placed(fault))?;
        let claim = result["query"].as_str().unwrap_or_default();
        let linked = claim.split(" refines ").next().unwrap_or_default().split(" linked to ");
        let size = |device: &str| {
            device.split(['(', ')']).nth(1)?.parse().ok().filter(|size| (2..=64).contains(size))
        };
        let sizes =
            linked.map(size).collect::<Option<Vec<usize>>>().ok_or_else(|| self.placed(mismatch(claim)))?;
        let (ports, width) =
            (sizes.iter().map(|size| size - 2).sum::<usize>() + 2, self.outline.fields.len() + 2);
        let input = |event: &serde_json::Value| {
            let values = serde_json::from_value::<Input>(event["arguments"].clone()).ok();
            let fits = |values: &Input| {
                values.len() == width
                    && values.iter().all(|&value| value >= 0)
                    && (1..=ports as i32).contains(&values[width - 1])
            };
            values
                .filter(fits)
                .ok_or_else(|| self.placed(mismatch(event["text"].as_str().unwrap_or_default())))
        };
        let inputs = run
            .iter()
            .filter(|event| event["action"] == *self.outline.actions[0])
            .map(input)
            .collect::<Result<Vec<_>>>()?;
        if inputs.is_empty() {
            return Err(self.placed(mismatch(claim)));
        }
        let purpose = "The frames of a run of the model are put into real devices.".to_owned();
        let heading = Heading {
            kind: "trace",
            title: format!("Follows the run for: {claim}"),
            purpose,
            references: Vec::new(),
        };
        let mut case =
            target.case(1, &heading, None, &self.steps(&Tour { homes: Homes::new(), inputs }, 1, target));
        let _ = write!(case.text, "topology:\n    nodes:\n{}", nodes(&sizes));
        Ok(Suite::new(target, &nodes(&sizes), vec![case]))
    }

    /// How a case writes a value of a message's field. The first host behind a port is that port's tester.
    fn address(&self, value: i32, homes: &Homes, field: wireproof_wire::FieldId) -> String {
        let field = Layouts::builtin().field(field);
        let fixed = self.outline.fixed.iter().find(|fixed| fixed.1 == value).map(|fixed| u128::from(fixed.0));
        let is_first =
            |port: &&i32| homes.iter().find(|(_, own)| own == port).is_some_and(|(&first, _)| first == value);
        match homes
            .get(&value)
            .filter(is_first)
            .filter(|_| field.kind == wireproof_wire::Kind::Mac && fixed.is_none())
        {
            Some(port) => format!("$H{port}.mac"),
            None if field.kind == wireproof_wire::Kind::Mac => {
                field.show(&field.kind.value(fixed.unwrap_or(0x0200_00ff_0000 + value as u128)))
            }
            None => field.show(&field.kind.value(fixed.unwrap_or(value as u128))),
        }
    }

    fn steps(&self, tour: &Tour, count: usize, target: &Target) -> Vec<Step> {
        let step = |(number, input): (usize, &Input)| {
            let (layouts, port) = (Layouts::builtin(), input[input.len() - 1]);
            let fields = self.outline.fields.iter().map(|&(slot, field)| {
                (&*layouts.field(field).name, self.address(input[slot], &tour.homes, field))
            });
            let shown: Vec<String> = fields
                .clone()
                .map(|(name, value)| format!("{name} {}", value.trim_start_matches('$')))
                .collect();
            let innermost = self
                .outline
                .fields
                .iter()
                .map(|field| field.1.layer)
                .max()
                .map_or("eth", |layer| layouts.layer_name(layer));
            let (key, payload) =
                (format!("{innermost}.payload"), format!("\"a{number:03x}${{serial}}${{Filler}}\""));
            let frame =
                yaml::map(fields.map(|(name, value)| (name, yaml::text(&value))).chain([(&*key, payload)]));
            let burst = format!(
                "repeat: {{for-each: $Serials, as: serial, do: [send: {{port: H{port}, frame: {frame}}}]}}"
            );
            let action = format!("From H{port}, send frames with {}.", shown.join(" and "));
            Step { action, operations: vec![burst, "wait: 20ms".to_owned()], ..Step::default() }
        };
        let serials = yaml::list((1..=count).map(|serial| format!("c{serial}")));
        let names = format!("let: {{Serials: {serials}, Filler: {}}}", "ab".repeat(FILLER));
        let first =
            Step { action: "Choose the payloads.".to_owned(), operations: vec![names], ..Step::default() };
        let last = Step {
            action: "Let the last frames arrive, and hold the captures against the model's observers."
                .to_owned(),
            operations: vec![format!("wait: {}", yaml::time((self.outline.transit / 1000) as i64))],
            checks: vec![target.judge()],
            ..Step::default()
        };
        [first].into_iter().chain(tour.inputs.iter().enumerate().map(step)).chain([last]).collect()
    }
}
