//! Builds the code and the tables of a program.

use std::collections::{HashMap, HashSet};

use wireproof_lang::model::{ChannelKind, Comparison, LocationKind, Range};

use crate::Constraint;
use crate::machine::{Assembler, Entry};
use crate::program::{Channel, Compiled, Joiner, Member, Partners, Site};
use crate::tree::{Network, Node, Rule, Step};

/// The most entries in a channel's table of receivers by first argument.
const MAX_TABLE: u64 = 1 << 20;

/// For a process and an event: the vectors that its rules start, each with its position. A pair that only
/// ever joins has an empty list, and one that no vector names is absent.
pub(crate) type Starts = HashMap<(usize, usize), Vec<(usize, usize)>>;

pub(crate) struct Builder<'n> {
    pub network: &'n Network,
    pub assembler: Assembler,
}

/// The values that an offer of `rule` carries.
fn carried(rule: &Rule) -> Vec<&Node> {
    let binders = rule.binders.iter().filter(|binder| binder.constant().is_none());
    binders.chain(rule.port.iter().flat_map(|port| &port.arguments)).collect()
}

impl Builder<'_> {
    fn offers(&mut self, rules: impl Iterator<Item = usize>) -> Entry {
        let all = &self.network.rules;
        self.assembler.offers(rules.map(|index| (index, &all[index].guard[..], carried(&all[index]))))
    }

    fn joiner(&mut self, index: usize, guard: &[Step]) -> Joiner {
        let rule = &self.network.rules[index];
        let entry = self.assembler.offers([(index, guard, carried(rule))].into_iter());
        Joiner { process: rule.process as u32, location: rule.source as i32, entry }
    }

    pub fn channels(&mut self) -> Vec<Channel> {
        let network = self.network;
        let mut users = vec![(Vec::new(), Vec::new()); network.channels.len()];
        for (index, rule) in network.rules.iter().enumerate() {
            match &rule.port {
                Some(port) if rule.receives() => {
                    users[port.channel]
                        .0
                        .push((self.joiner(index, &rule.guard), first_argument(network, rule)));
                }
                Some(port) if network.options.open => {
                    users[port.channel].1.push(self.joiner(index, &rule.guard_given))
                }
                _ => {}
            }
        }
        let channels = network.channels.iter().zip(users).map(|(channel, (receivers, senders))| {
            let general = receivers.iter().filter(|(_, fixed)| fixed.is_none()).count() as u64;
            let first = channel.parameters.first().and_then(|ty| ty.range());
            let first = first.filter(|range| {
                general < receivers.len() as u64 && range.count() * (general + 1) <= MAX_TABLE
            });
            let Range { min: lowest, max } = first.unwrap_or(Range::single(0));
            let mut lists = vec![Vec::new(); (max - lowest) as usize + 1];
            for &(joiner, fixed) in &receivers {
                match fixed.filter(|_| first.is_some()) {
                    Some(value) => lists[(value - lowest) as usize].push(joiner),
                    None => lists.iter_mut().for_each(|list| list.push(joiner)),
                }
            }
            let leaves = match channel.kind {
                ChannelKind::Action => true,
                ChannelKind::Binary | ChannelKind::Broadcast => receivers.is_empty(),
                ChannelKind::Internal | ChannelKind::Event => false,
            };
            let visible = network.options.open && leaves && !channel.hidden;
            Channel { kind: channel.kind, visible, receivers: lists, lowest, senders, listeners: Vec::new() }
        });
        let mut channels: Vec<Channel> = channels.collect();
        for (process, automaton) in network.automata.iter().enumerate() {
            for listener in &automaton.listens {
                channels[listener.channel].listeners.push((process as u32, listener.clone()));
            }
        }
        channels
    }

    /// A vector is started by its first strong member or, if it has none, by the first that is present.
    pub fn vectors(&mut self) -> (Vec<Vec<Member>>, Starts) {
        let network = self.network;
        let mut by_event: HashMap<(usize, usize), Vec<Joiner>> = HashMap::new();
        let mut starts = Starts::new();
        for (index, vector) in network.vectors.iter().enumerate() {
            let strong = vector.parts.iter().position(|&(_, _, weak)| !weak);
            for (position, &(process, event, _)) in vector.parts.iter().enumerate() {
                let started = starts.entry((process, event)).or_default();
                started.extend(strong.is_none_or(|strong| strong == position).then_some((index, position)));
            }
        }
        for (index, rule) in network.rules.iter().enumerate() {
            if let Some(key) = rule
                .port
                .as_ref()
                .map(|port| (rule.process, port.channel))
                .filter(|key| starts.contains_key(key))
            {
                by_event.entry(key).or_default().push(self.joiner(index, &rule.guard));
            }
        }
        let member = |&(process, event, weak): &(usize, usize, bool)| Member {
            weak,
            rules: by_event.get(&(process, event)).cloned().unwrap_or_default(),
        };
        (network.vectors.iter().map(|vector| vector.parts.iter().map(member).collect()).collect(), starts)
    }

    pub fn rule(&mut self, rule: &Rule, channels: &[Channel], starts: &Starts) -> Compiled {
        let partners = rule.port.as_ref().map_or(Partners::Nobody, |port| {
            let channel = &channels[port.channel];
            let unheard = channel.listeners.is_empty() && channel.receivers.iter().all(Vec::is_empty);
            match channel.kind {
                ChannelKind::Event => starts
                    .get(&(rule.process, port.channel))
                    .cloned()
                    .map_or(Partners::Nobody, Partners::Vectors),
                ChannelKind::Binary if !channel.visible => Partners::Receivers,
                _ if unheard => Partners::Nobody,
                _ => Partners::Receivers,
            }
        });
        Compiled {
            process: rule.process as u32,
            target: rule.target as i32,
            committed: self.network.automata[rule.process].sites[rule.source].kind == LocationKind::Committed,
            weakened: rule.weakened,
            update: self.assembler.update(&rule.update),
            binders: rule.binders.iter().filter_map(Node::loaded).collect(),
            channel: rule.port.as_ref().map(|port| port.channel as u32),
            arguments: rule.port.as_ref().map_or(0, |port| port.arguments.len() as u32),
            partners,
        }
    }

    pub fn sites(&mut self, compiled: &[Compiled], channels: &[Channel]) -> (Vec<u32>, Vec<Site>) {
        let network = self.network;
        let (mut first_site, mut leaving) = (Vec::new(), Vec::new());
        for automaton in &network.automata {
            first_site.push(leaving.len() as u32);
            leaving.resize(leaving.len() + automaton.sites.len(), Vec::new());
        }
        for (index, rule) in network.rules.iter().enumerate() {
            leaving[first_site[rule.process] as usize + rule.source].push(index);
        }
        let urgent_receivers: HashSet<usize> = network
            .rules
            .iter()
            .filter(|rule| rule.urgent && rule.receives())
            .filter_map(|rule| Some(rule.port.as_ref()?.channel))
            .collect();
        let starts = |&index: &usize| match &compiled[index].partners {
            Partners::Vectors(started) => !started.is_empty(),
            _ => !network.rules[index].receives(),
        };
        let channel = |index: usize| compiled[index].channel.map(|channel| channel as usize);
        let sites = network.automata.iter().flat_map(|automaton| &automaton.sites).zip(&leaving).map(
            |(site, rules)| {
                let starters = || rules.iter().copied().filter(starts);
                let urgent = |&index: &usize| {
                    network.rules[index].urgent
                        || channel(index).is_some_and(|c| urgent_receivers.contains(&c))
                };
                let hidden = |&index: &usize| {
                    network.options.open && channel(index).is_none_or(|c| !channels[c].visible)
                };
                let (fixed, rest): (Vec<_>, Vec<_>) =
                    site.invariant.iter().cloned().partition(|step| constant_bound(step).is_some());
                Site {
                    kind: site.kind,
                    offers: self.offers(starters()),
                    urgent_offers: self.offers(starters().filter(urgent)),
                    hidden_offers: self.offers(starters().filter(hidden)),
                    joins: rules.iter().any(|&index| {
                        network.rules[index].receives()
                            || matches!(compiled[index].partners, Partners::Vectors(_))
                    }),
                    bounds: fixed.iter().filter_map(constant_bound).collect(),
                    invariant: self.assembler.invariant(&rest),
                }
            },
        );
        (first_site, sites.collect())
    }
}

/// The one value of the first argument that a receiver takes, if it takes only one.
fn first_argument(network: &Network, rule: &Rule) -> Option<i32> {
    rule.guard.iter().find_map(|step| match step {
        Step::Test(Node::Compare(Comparison::Equal, pair), None)
            if pair[0].loaded() == Some(network.memory.argument(0)) =>
        {
            pair[1].constant()
        }
        _ => None,
    })
}

fn constant_bound(step: &Step) -> Option<Constraint> {
    let Step::Test(Node::Constrain(test), clause) = step else { return None };
    Some(Constraint {
        left: test.left.fixed()?,
        right: test.right.fixed()?,
        value: test.bound.constant()?,
        strict: test.strict,
        clause: clause.map(|clause| clause as u32),
    })
}
