//! Self-similarity: devices joined by links behave like one device with all their free ports.

use std::collections::BTreeSet;
use std::fmt::Write;

use wireproof_base::{Diagnostic, Diagnostics, Verdict};
use wireproof_lang::Document;

use crate::automaton::visible_channel;
use crate::limits::{Budget, Semantics, Settings, refusal};
use crate::outcome::Outcome;
use crate::property;
use crate::subject::definition;

/// The automaton that carries one direction of a link, if a model declares it. It has `put` and `get`.
const LINK: &str = "Link";
/// The capacity of the link otherwise.
const LINK_CAPACITY: usize = 8;
/// The name of the composition.
pub const JOINED: &str = "Joined_";
const MAX_PORTS: u32 = 1024;
const MAX_DEVICES: usize = 16;

/// Copies of one automaton in a chain.
#[derive(Clone, Debug)]
pub struct Chain {
    /// It has one parameter, its number of ports, and the actions `send(message, port)` and
    /// `receive(message, port)`.
    pub automaton: String,
    /// The ports of each copy.
    pub ports: Vec<u32>,
    /// The ports of a copy and of the next that are linked. By default they are its last and the next one's first.
    pub link: Option<(u32, u32)>,
}

impl Chain {
    pub fn new(automaton: &str, ports: &[u32]) -> Chain {
        Chain { automaton: automaton.to_owned(), ports: ports.to_vec(), link: None }
    }

    /// The ports that no link takes.
    pub fn free_ports(&self) -> u32 {
        self.ports.iter().sum::<u32>() + 2 - 2 * self.ports.len() as u32
    }

    fn sizes(&self) -> BTreeSet<u32> {
        self.ports.iter().copied().collect()
    }

    fn device(&self, ports: u32) -> String {
        format!("{}({ports})", self.automaton)
    }

    fn describe(&self) -> String {
        let devices: Vec<String> = self.ports.iter().map(|&ports| self.device(ports)).collect();
        devices.join(" linked to ")
    }

    /// The ports of the copy at `index` that lead to the previous one and to the next.
    fn linked(&self, index: usize) -> (Option<u32>, Option<u32>) {
        let (onward, back) = self.link.unwrap_or((self.ports[index], 1));
        ((index > 0).then_some(back), (index + 1 < self.ports.len()).then_some(onward))
    }

    fn check(&self, document: &Document) -> Result<(), Diagnostics> {
        let sound = (2..=MAX_DEVICES).contains(&self.ports.len())
            && self.ports.iter().all(|ports| (2..=MAX_PORTS).contains(ports));
        if !sound {
            let message = format!("a chain has 2 to {MAX_DEVICES} devices, each with 2 to {MAX_PORTS} ports");
            return Err(refusal(message, "give the ports of each device, as in --ports 3,3"));
        }
        for (index, &ports) in self.ports.iter().enumerate() {
            let (back, onward) = self.linked(index);
            if back == onward || back.into_iter().chain(onward).any(|port| !(1..=ports).contains(&port)) {
                let message = format!("the links do not fit device {}, which has {ports} ports", index + 1);
                return Err(refusal(message, "--link I,J joins port I of a device to port J of the next"));
            }
        }
        let name = &self.automaton;
        let error = match definition(document, name) {
            None => Diagnostic::error(None, format!("the model has no automaton `{name}`"))
                .suggest(name, document.definitions().iter().map(|known| &*known.name)),
            Some(found) if found.parameters.len() != 1 || !found.type_parameters.is_empty() => {
                Diagnostic::error(
                    found.span,
                    format!("`{name}` must have one parameter, its number of ports"),
                )
                .help(format!("fix the others, as in `automaton One(const int n) = {name}(n, ...);`"))
            }
            Some(_) => return Ok(()),
        };
        Err(Diagnostics { sources: document.sources().clone(), list: vec![error] })
    }

    /// The automaton for one direction of a link.
    fn link_automaton(&self, document: &Document) -> Result<String, Diagnostics> {
        let model = document.instantiate(&self.device(self.ports[0]))?;
        let message = |action| match &model.channels[visible_channel(&model, action)?].parameters[..] {
            [message, port] if port.range().is_some() => Some(message),
            _ => None,
        };
        let Some(message) = message("send").and(message("receive")) else {
            let message = format!("`{}` has no ports that a link could join", self.automaton);
            return Err(refusal(
                message,
                "it needs `output send(message, port)` and `input receive(message, port)`",
            ));
        };
        if definition(document, LINK).is_some() {
            return Ok(LINK.to_owned());
        }
        let named = document.globals()?.types.into_iter().find(|(_, ty)| ty == message).map(|(name, _)| name);
        let plain = message.range().map(|range| format!("int[{}, {}]", range.min, range.max));
        let ty = named.or(plain).ok_or_else(|| {
            refusal(
                "the type of the messages has no name",
                "declare `automaton Link = Fifo<Message>(capacity);`",
            )
        })?;
        Ok(format!("Fifo<{ty}>({LINK_CAPACITY})"))
    }

    /// The document with the composition [`JOINED`] added. Its ports are the free ones, in order.
    pub fn compose(&self, document: &Document) -> Result<Document, Diagnostics> {
        self.check(document)?;
        let link = self.link_automaton(document)?;
        let (mut parts, mut hidden, mut numbered) = (String::new(), Vec::new(), 0);
        for (index, &ports) in self.ports.iter().enumerate() {
            let (here, (back, onward)) = (index + 1, self.linked(index));
            let renames = (1..=ports).map(|port| {
                let there = if Some(port) == back { here - 1 } else { here + 1 };
                if Some(port) == back || Some(port) == onward {
                    let (out, into) = (format!("{here}_to_{there}"), format!("{there}_to_{here}"));
                    let (put, get) = (format!("put_{out}"), format!("get_{out}"));
                    let _ = writeln!(
                        parts,
                        "link_{out} = {link} rename put(m_) as {put}(m_), get(m_) as {get}(m_);"
                    );
                    let renames =
                        format!("send(m_, {port}) as {put}(m_), receive(m_, {port}) as get_{into}(m_)");
                    hidden.extend([put, get]);
                    return renames;
                }
                numbered += 1;
                format!(
                    "send(m_, {port}) as send(m_, {numbered}), receive(m_, {port}) as receive(m_, {numbered})"
                )
            });
            let renames = renames.collect::<Vec<_>>().join(",\n    ");
            let _ = writeln!(parts, "device_{here} = {} rename {renames};", self.device(ports));
        }
        let import = if link == LINK { "" } else { "import \"fifo\";\n" };
        let text =
            format!("{import}automaton {JOINED} = compose {{\n{parts}hide {};\n}};\n", hidden.join(", "));
        document.clone().with_source("the composition", &text)
    }
}

/// Checks that the chain has only the traces of one device with its free ports. That device is a copy of
/// the same automaton, unless `against` names another.
pub fn selfsim(
    document: &Document,
    chain: &Chain,
    against: Option<&str>,
    settings: &Settings,
) -> Result<Outcome, Diagnostics> {
    let composed = chain.compose(document)?;
    let model = against.unwrap_or(&chain.automaton);
    let whole = format!("{model}({})", chain.free_ports());
    let names = [(JOINED, &*chain.describe()), (&*whole, &*whole)];
    let mut outcome = crate::compare(&composed, names, settings, &Budget::new(settings))?;
    if outcome.verdict == Verdict::Pass && model == chain.automaton {
        outcome.remarks = advice(chain, &format!("every trace property of {whole}"), settings);
    }
    Ok(outcome)
}

/// Checks that the conjunction of some observers holds of each device, and of the chain.
pub fn selfsim_property(
    document: &Document,
    chain: &Chain,
    observers: &[String],
    settings: &Settings,
) -> Result<Vec<Outcome>, Diagnostics> {
    let (composed, budget) = (chain.compose(document)?, Budget::new(settings));
    let devices = chain.sizes().into_iter().map(|ports| (chain.device(ports), chain.device(ports)));
    let mut outcomes = devices
        .chain([(JOINED.to_owned(), chain.describe())])
        .map(|(text, shown)| property::holds(&composed, (&text, &shown), observers, settings, &budget))
        .collect::<Result<Vec<_>, _>>()?;
    let (whole, parts) = outcomes.split_last_mut().expect("the chain is among them");
    match (Verdict::overall(parts.iter().map(|part| part.verdict)), whole.verdict) {
        (Verdict::Pass, Verdict::Pass) => whole.remarks.extend(advice(chain, "the property", settings)),
        (Verdict::Pass, Verdict::Fail) => whole.remarks.push(
            "The property holds of the parts only. It is not self-similar: testing one device does not show it of a network."
                .to_owned(),
        ),
        _ => {}
    }
    Ok(outcomes)
}

/// What a pass means for a tester: Theorem 4.1 of the paper, with the premises that it needs.
fn advice(chain: &Chain, kept: &str, settings: &Settings) -> Vec<String> {
    let sizes = chain.sizes().iter().map(u32::to_string).collect::<Vec<_>>().join(" ports and one with ");
    let mut advice = vec![
        format!(
            "Test one device with {sizes} ports against {}. If it conforms, such devices linked as here have {kept}.",
            chain.automaton
        ),
        "Test every port as a link too, with the traffic of many sources behind it.".to_owned(),
        "A larger tree is covered only if this check passes for each size met as it is put together. \
         Other port counts, loops, timing, capacity and inputs beyond the bounds are not covered."
            .to_owned(),
    ];
    if settings.semantics == Semantics::Traces {
        advice.push("Traces alone do not show that any output ever comes; quiescence does.".to_owned());
    }
    advice
}
