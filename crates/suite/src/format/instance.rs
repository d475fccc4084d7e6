//! A test case with every parameter given its value: what is planned and run.

use std::collections::HashMap;
use std::sync::Arc;

use wireproof_base::Diagnostic;

use super::case::Case;
use super::settings::{self, Settings, Target};
use super::topology::{self, NodeId, Role, Topology};
use super::vocabulary::Vocabulary;
use crate::data::{Data, Entry, Parsed, Scope, Value, pattern, scope};

const MAX_PARAMETERS: usize = 1000;
const MAX_PARAMETER_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub struct Instance {
    pub case: Arc<Case>,
    /// The case's id, and the swept values in brackets.
    pub id: String,
    /// The swept parameters.
    pub point: Vec<(String, Value)>,
    /// A map of all parameters.
    pub parameters: Value,
    pub topology: Topology,
    /// The baseline.
    pub settings: Settings,
    /// The nodes that set-up lines give more than addresses.
    pub configured: Vec<NodeId>,
    /// Set-up lines that only a person can carry out.
    pub prose: Vec<Value>,
    /// Where parameters overrule set-up lines.
    pub warnings: Vec<Diagnostic>,
}

/// Splits `OSPF.HelloInterval.DUT` into the setting and the tail that says whose it is.
pub(crate) fn split_setting<'a>(name: &'a str, vocabulary: &'a Vocabulary) -> Option<(&'a str, &'a str)> {
    let splits = name.rmatch_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
    std::iter::once((name, "")).chain(splits).find_map(|(head, tail)| Some((vocabulary.setting(head)?, tail)))
}

impl Instance {
    pub(crate) fn new(
        case: Arc<Case>,
        point: Vec<(String, Value)>,
        defines: &[(String, Value)],
    ) -> Parsed<Instance> {
        let mut written = case.suite.source["parameters"].clone();
        let own = &case.source["parameters"];
        if written.entries().len() + own.entries().len() > MAX_PARAMETERS {
            return Err(own.error(format!("there are more than the limit of {MAX_PARAMETERS} parameters")));
        }
        for entry in own.entries() {
            written.set(&entry.key, entry.value.clone());
        }
        for (name, value) in point.iter().chain(defines.iter().filter(|(name, _)| case.takes(name))) {
            written.set(name, value.clone());
        }
        let (parameters, scope) = resolve(&written, &case.suite.vocabulary)?;
        let swept: Vec<String> = point.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut instance = Instance {
            id: if swept.is_empty() { case.id.clone() } else { format!("{}[{}]", case.id, swept.join(",")) },
            topology: Topology::read(&topology::SHAPE.resolve(&case.source["topology"], &scope)?)?,
            case,
            point,
            parameters,
            settings: Settings::default(),
            configured: Vec::new(),
            prose: Vec::new(),
            warnings: Vec::new(),
        };
        let lines = instance.read_setup(&scope)?;
        instance.apply_parameters()?;
        let Instance { topology, settings, warnings, .. } = &mut instance;
        for (target, name, line) in lines {
            let now = settings.get(topology, target, &name).unwrap_or(&line);
            if !pattern::same(now, &line) {
                warnings.push(
                    line.warning(format!("this sets {name} to {line}, but {now} overrules it"))
                        .help("`parameters` win over set-up lines"),
                );
            }
        }
        for port in 0..topology.ports.len() {
            settings.addresses(topology, port)?;
            settings.mtu(topology, port)?;
        }
        Ok(instance)
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.case.suite.vocabulary
    }

    pub fn layouts(&self) -> &wireproof_wire::Layouts {
        &self.case.suite.layouts
    }

    pub fn procedure(&self) -> &[Value] {
        self.case.source["procedure"].items()
    }

    /// Applies the set-up lines, and returns what each one set.
    fn read_setup(&mut self, scope: &Scope) -> Parsed<Vec<(Target, String, Value)>> {
        let (case, mut applied) = (self.case.clone(), Vec::new());
        let (vocabulary, protocols) = (&case.suite.vocabulary, case.source["protocol"].texts());
        for (key, role) in [("DUT-initial-config", Role::Dut), ("tester-initial-config", Role::Tester)] {
            for line in case.source["test-setup"][key].items() {
                let line = scope.expand(line)?;
                let (place, settings) = if !line.entries().is_empty() {
                    (line.get("on").cloned(), line.clone())
                } else if let Some(reading) = vocabulary.read(&line, &protocols) {
                    (reading.place.map(|place| Value::new(place).at(line.span)), reading.settings)
                } else {
                    self.prose.push(line);
                    continue;
                };
                for target in self.targets(place.as_ref(), role, &line)? {
                    for entry in settings.entries().iter().filter(|entry| entry.key != "on") {
                        let (name, value) = vocabulary.typed(entry)?;
                        if !settings::is_for_the_lab(&name) {
                            self.configured.push(target.node(&self.topology));
                        }
                        self.settings.set(&self.topology, target, &name, value.clone());
                        applied.retain(|(other, known, _)| (*other, known) != (target, &name));
                        applied.push((target, name, value));
                    }
                }
            }
        }
        Ok(applied)
    }

    /// What a set-up line applies to: the place that it names, or every node of its role.
    fn targets(&self, place: Option<&Value>, role: Role, line: &Value) -> Parsed<Vec<Target>> {
        let topology = &self.topology;
        let nodes = || topology.with_role(role);
        let found: Vec<Target> = match place {
            None => nodes().map(Target::Node).collect(),
            Some(place) => {
                let ports = nodes().flat_map(|node| &topology.nodes[node].ports);
                let named =
                    ports.filter(|&&port| topology.ports[port].name.eq_ignore_ascii_case(place.text()));
                match (named.map(|&port| Target::Port(port)).collect::<Vec<_>>(), topology.node(place)) {
                    (ports, _) if !ports.is_empty() => ports,
                    (_, Ok(node)) => vec![Target::Node(node)],
                    _ => vec![Target::Port(topology.port(place)?)],
                }
            }
        };
        if found.is_empty() || found.iter().any(|target| topology.nodes[target.node(topology)].role != role) {
            return Err(line.error(format!("this line is for a {}, but names none", role.name())));
        }
        Ok(found)
    }

    /// Applies the parameters that are settings, the narrowest last.
    fn apply_parameters(&mut self) -> Parsed<()> {
        let (vocabulary, mut found) = (&self.case.suite.vocabulary, Vec::new());
        for entry in self.parameters.entries() {
            let Some((setting, tail)) = split_setting(&entry.key, vocabulary) else { continue };
            let Some((narrowness, targets)) = Target::named(tail, &self.topology) else {
                let error = Diagnostic::error(
                    entry.span,
                    format!("`{tail}` in `{}` is no role, node or interface", entry.key),
                );
                let known = self.topology.nodes.iter().map(|node| node.name.as_str());
                return Err(error.suggest(tail, known.chain(["DUT", "Tester"])));
            };
            found.push((
                narrowness,
                targets,
                vocabulary.typed(&Entry { key: setting.to_owned(), ..entry.clone() })?,
            ));
        }
        found.sort_by_key(|&(narrowness, ..)| narrowness);
        for (_, targets, (name, value)) in found {
            for target in targets {
                self.settings.set(&self.topology, target, &name, value.clone());
            }
        }
        Ok(())
    }

    /// The names that operations start with: settings, parameters, and each node's `facts`.
    pub fn scope(&self, facts: impl Fn(topology::PortId) -> Parsed<Value>) -> Parsed<Scope> {
        let (topology, mut scope) = (&self.topology, Scope::default());
        self.vocabulary().defaults().for_each(|(name, value)| scope.bind(name, value.clone()));
        // Backwards, so that a role stands for its first node.
        for (id, node) in topology.nodes.iter().enumerate().rev() {
            let role = if node.role == Role::Tester { "Tester" } else { node.role.name() };
            let target = node.ports.first().map_or(Target::Node(id), |&port| Target::Port(port));
            for (name, value) in self.settings.effective(topology, self.vocabulary(), target) {
                scope.bind(format!("{name}.{}", node.name), value.clone());
                scope.bind(format!("{name}.{role}"), value.clone());
            }
            let mut value = node.ports.first().map(|&port| facts(port)).transpose()?.unwrap_or_default();
            for &port in &node.ports {
                value.set(&topology.ports[port].name, facts(port)?);
            }
            scope.bind(&node.name, value);
        }
        self.parameters.entries().iter().for_each(|entry| scope.bind(&entry.key, entry.value.clone()));
        Ok(scope)
    }
}

/// Gives each parameter its value. They may refer to each other, in any order, and to defaults.
fn resolve(written: &Value, vocabulary: &Vocabulary) -> Parsed<(Value, Scope)> {
    let entries = written.entries();
    let index: HashMap<&str, usize> = entries.iter().map(|entry| &*entry.key).zip(0..).collect();
    let mut waiting: Vec<(usize, Vec<usize>)> = Vec::new();
    for (own, entry) in entries.iter().enumerate() {
        let mut texts = Vec::new();
        entry.value.walk(&mut |part| texts.push(part));
        let names = texts.into_iter().map(scope::references).collect::<Parsed<Vec<_>>>()?.concat();
        waiting.push((
            own,
            names
                .into_iter()
                .filter_map(|name| stems(name).find_map(|stem| index.get(stem).copied()))
                .collect(),
        ));
    }
    let mut scope = Scope::default();
    vocabulary.defaults().for_each(|(name, value)| scope.bind(name, value.clone()));
    let (mut resolved, mut known, mut weight) = (entries.to_vec(), vec![false; entries.len()], 0);
    while let Some(&(first, _)) = waiting.first() {
        let Some(ready) = waiting.iter().position(|(_, needs)| needs.iter().all(|&other| known[other]))
        else {
            return Err(entries[first]
                .value
                .error(format!("`{}` is defined in terms of itself", entries[first].key)));
        };
        let own = waiting.remove(ready).0;
        let value = scope.expand(&entries[own].value)?;
        weight += value.weight();
        if weight > MAX_PARAMETER_BYTES {
            return Err(value
                .error(format!("the parameters are over the limit of {} MiB", MAX_PARAMETER_BYTES >> 20)));
        }
        scope.bind(&entries[own].key, value.clone());
        (resolved[own].value, known[own]) = (value, true);
    }
    Ok((Value { data: Data::Map(resolved), span: written.span }, scope))
}

/// The names that a path may lead into, the longest first: itself, and what stands before each dot.
pub(crate) fn stems(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once(path).chain(path.rmatch_indices('.').map(|(dot, _)| &path[..dot]))
}
