//! Puts an automaton of a document into its environment.

use wireproof_lang::model::{Direction, Model};
use wireproof_lang::{Definition, Document};

use crate::automaton::{Automaton, visible_channel};
use crate::limits::{Result, Settings, refusal};

/// The automaton that gives the inputs, if a model declares it.
pub(crate) const ENVIRONMENT: &str = "Environment";

pub(crate) fn definition(document: &Document, name: &str) -> Option<Definition> {
    document.definitions().into_iter().find(|definition| definition.name == name)
}

/// The number of ports: the largest value that the last argument of a visible input can have.
pub(crate) fn ports(model: &Model) -> Option<i32> {
    let visible = |channel: usize| visible_channel(model, &model.channels[channel].name) == Some(channel);
    let listeners = model.processes.iter().flat_map(|process| &process.listens);
    listeners.filter(|one| visible(one.channel)).filter_map(|one| Some(one.arguments.last()?.max)).max()
}

/// `name` as it is written, or with the number of ports if it is the bare name of something with one parameter.
pub(crate) fn with_ports(document: &Document, name: &str, ports: Option<i32>) -> String {
    match (definition(document, name), ports) {
        (Some(definition), Some(ports)) if definition.parameters.len() == 1 => format!("{name}({ports})"),
        _ => name.to_owned(),
    }
}

/// An automaton together with the environment that bounds it.
pub(crate) struct Subject {
    pub model: Model,
    /// How many of the model's processes are the automaton's. The environment's follow.
    pub own: usize,
    pub bounds: Vec<String>,
}

impl Subject {
    /// The environment is that of the settings, or else the first of `defaults` that the document declares.
    pub fn new(document: &Document, text: &str, defaults: &[&str], settings: &Settings) -> Result<Subject> {
        let alone = document.instantiate(text)?;
        let declared = defaults.iter().copied().find(|name| definition(document, name).is_some());
        let mut bounds = Vec::new();
        let (own, mut model) = (alone.processes.len(), alone);
        if let Some(name) = settings.environment.as_deref().or(declared) {
            let environment = with_ports(document, name, ports(&model));
            model = document.instantiate(&format!("{text}, {environment}"))?;
            let sent = model.processes[own..].iter().flat_map(|process| &process.edges);
            let mut sent =
                sent.filter_map(|edge| edge.sync.as_ref()).filter(|s| s.direction == Direction::Send);
            let taken = model.processes[..own].iter().flat_map(|process| &process.edges);
            let taken: Vec<usize> = taken
                .filter_map(|edge| edge.sync.as_ref().filter(|s| s.direction == Direction::Receive))
                .map(|sync| sync.channel)
                .collect();
            if !taken.is_empty() && !sent.any(|sync| taken.contains(&sync.channel)) {
                let message = format!("no output of {environment} is an input of {text}");
                return Err(
                    refusal(message, "name the automaton that gives its inputs with --environment").into()
                );
            }
            bounds.push(format!("inputs from {environment}"));
        }
        bounds.extend(model.constants.iter().map(|one| format!("{} = {}", one.name, one.value)));
        Ok(Subject { model, own, bounds })
    }

    pub fn compile(self) -> Result<Automaton> {
        let environment = self.own..self.model.processes.len();
        Automaton::new(self.model, Some(environment))
    }
}
