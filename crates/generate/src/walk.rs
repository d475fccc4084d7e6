//! What a tester can do from one state of the device: wait, await a frame, or send one.
//!
//! The device is taken to act as early as it may. Names are tokens here, which stand for whatever value the
//! device or the tester turns out to choose.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use wireproof_wire::Mac;

use crate::Result;
use crate::automaton::{Automaton, EdgeId, Node, Transition};
use crate::form::Message;
use crate::frames::{Request, solve};
use crate::state::{NEVER, State, Table, Term, christen, terms};

pub(crate) const SECOND: i64 = 1_000_000;
/// How far a stimulus keeps from a timing boundary: four times the judge's slack.
pub(crate) const MARGIN: i64 = SECOND / 5;
/// Stand-ins for the addresses that a lab will give.
pub(crate) const DEVICE: Mac = Mac([2, 0, 0, 0xde, 0x71, 0xce]);
pub(crate) const TESTER: Mac = Mac([2, 0, 0, 0x7e, 0x57, 0xe2]);
/// The most steps that are followed in a row with no stimulus.
const HORIZON: usize = 200;

/// A message with a token for each name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Sketch {
    pub form: usize,
    pub terms: Vec<Term>,
}

/// One class of the inputs that a tester can send in a state.
#[derive(Clone, Debug)]
pub(crate) struct Stimulus {
    /// Alike in other states: a name that the device holds is its place in the state, and others count from 0.
    pub class: Sketch,
    pub message: Message,
    /// Among the state's reactions.
    pub effect: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Act {
    /// A frame of the device's, with the state and the transition that it comes from.
    Await { sketch: Sketch, from: State, transition: Transition, patience: Option<i64> },
    /// Each stimulus is sent `count` times, with `gap` between frames.
    Send { sketches: Vec<Sketch>, at: State, edge: Option<EdgeId>, count: u32, gap: i64 },
}

/// A point in a test, with all that led to it.
#[derive(Clone, Debug)]
pub(crate) struct Walk {
    pub state: State,
    /// From the start, in microseconds.
    pub time: i64,
    pub acts: Vec<(i64, Rc<Act>)>,
    /// The edges that the device has taken.
    pub edges: Vec<EdgeId>,
    /// The longest that the device may have taken over its hidden steps since the last act.
    pub hidden: i64,
    /// One of those steps may have taken time, so that the tester cannot tell whether it is over.
    pub is_vague: bool,
    /// How often the device has passed over its first choice.
    pub gambles: i64,
    tokens: u128,
}

/// A node's id, and which of its numbers have names.
type Situation = (u32, Table);

pub(crate) struct Walker<'a> {
    pub automaton: &'a Automaton,
    /// Whether some frame says a message.
    sayable: RefCell<HashMap<Sketch, bool>>,
    stimuli: RefCell<HashMap<Situation, Rc<[Stimulus]>>>,
}

/// Numbers the unnamed terms from 0, and with `all` the known ones too.
fn renumbered(terms: &[Term], all: bool) -> Vec<Term> {
    let mut seen = Vec::new();
    let rename = |&term: &Term| match term {
        Term::Plain(_) => term,
        Term::Known(_) if !all => term,
        _ => {
            seen.extend((!seen.contains(&term)).then_some(term));
            Term::Unnamed(0, seen.iter().take_while(|&&other| other != term).count() as i32)
        }
    };
    terms.iter().map(rename).collect()
}

/// The last of a state's deadlines: past it, every warning has been given.
fn last_deadline(node: &Node, unit: i64) -> i64 {
    let bounds = node.deadlines.iter().filter(|bound| bound.right == 0);
    // A deadline on another clock belongs to another timer, and the nearest timer decides.
    let of_clock = |clock| {
        bounds.clone().filter(|bound| bound.left == clock).map(|bound| i64::from(bound.value) * unit).max()
    };
    bounds.clone().filter_map(|bound| of_clock(bound.left)).min().unwrap_or(if node.urgent {
        0
    } else {
        NEVER
    })
}

impl Walk {
    pub fn start(automaton: &Automaton) -> Result<Walk> {
        let state = State::initial(automaton)?;
        Ok(Walk {
            state,
            time: 0,
            acts: Vec::new(),
            edges: Vec::new(),
            hidden: NEVER,
            is_vague: false,
            gambles: 0,
            tokens: 0,
        })
    }

    fn delay(&mut self, time: i64) {
        self.state.delay(time);
        self.time += time;
    }

    /// Gives a token to each unnamed number of a message.
    fn name(&mut self, automaton: &Automaton, message: &Message, table: &mut Table) -> Sketch {
        while let Some(Term::Unnamed(class, number)) =
            terms(automaton, message, table).into_iter().find(|term| matches!(term, Term::Unnamed(..)))
        {
            self.tokens += 1;
            christen(table, class, number, self.tokens);
        }
        Sketch { form: message.form, terms: terms(automaton, message, table) }
    }

    pub fn act(&mut self, act: Act) {
        self.acts.push((self.time, Rc::new(act)));
        (self.hidden, self.is_vague) = (0, false);
    }
}

impl<'a> Walker<'a> {
    pub fn new(automaton: &'a Automaton) -> Walker<'a> {
        Walker { automaton, sayable: RefCell::default(), stimuli: RefCell::default() }
    }

    pub fn is_sayable(&self, form: usize, terms: &[Term]) -> bool {
        let shape = Sketch { form, terms: renumbered(terms, true) };
        *self.sayable.borrow_mut().entry(shape).or_insert_with_key(|Sketch { terms, .. }| {
            let (specification, form) = (&*self.automaton.specification, &self.automaton.forms[form]);
            let sender = if form.outgoing { DEVICE } else { TESTER };
            form.rule.is_none()
                || solve(&Request {
                    specification,
                    form,
                    terms,
                    subject: DEVICE,
                    sender,
                    habits: &[],
                    taken: &[],
                    seed: None,
                })
                .is_some()
        })
    }

    /// The transitions that change something, each with when it can be taken.
    pub fn choices<'s>(&self, state: &'s State) -> Vec<(&'s Transition, (i64, i64))> {
        let (table, mut choices) = (state.table(self.automaton), Vec::<(&Transition, _)>::new());
        for one in state.node.own.iter().filter(|one| !one.is_idle(&state.node)) {
            let is_new =
                choices.iter().all(|(known, _)| (known.edge, &known.target) != (one.edge, &one.target));
            let is_sayable =
                |message: &Message| self.is_sayable(message.form, &terms(self.automaton, message, &table));
            choices.extend(
                state
                    .chance(one)
                    .filter(|_| is_new && one.sends.iter().all(is_sayable))
                    .map(|window| (one, window)),
            );
        }
        choices
    }

    /// The device takes a transition after a delay, and the tester awaits what it sends.
    pub fn follow(&self, walk: &Walk, transition: &Transition, delay: i64) -> Result<Walk> {
        self.follow_with(walk, transition, delay, walk.state.table(self.automaton))
    }

    /// The same, where `table` already has names for what is sent.
    pub fn follow_with(
        &self,
        walk: &Walk,
        transition: &Transition,
        delay: i64,
        mut table: Table,
    ) -> Result<Walk> {
        let mut next = walk.clone();
        next.delay(delay);
        next.hidden = (next.hidden + last_deadline(&walk.state.node, self.automaton.unit())).min(NEVER);
        next.is_vague |= !walk.state.node.urgent;
        if let Some(message) = transition.sends.first() {
            let (sketch, patience) = (
                next.name(self.automaton, message, &mut table),
                Some(next.hidden).filter(|&time| time < NEVER),
            );
            next.act(Act::Await {
                sketch,
                from: walk.state.clone(),
                transition: transition.clone(),
                patience,
            });
        }
        next.state = next.state.after(self.automaton, transition, &table)?;
        next.edges.push(transition.edge);
        Ok(next)
    }

    /// Lets time pass, unless the device may meanwhile send a frame that changes its state.
    pub fn wait(&self, walk: &Walk, time: i64) -> Result<Option<Walk>> {
        let (mut walk, end) = (walk.clone(), walk.time + time);
        for _ in 0..HORIZON {
            let (state, left) = (walk.state.clone(), end - walk.time);
            let choices = self.choices(&state);
            let changes = |one: &Transition| one.target != state.node.slots;
            if choices.iter().any(|(one, (low, _))| *low < left && changes(one) && !one.sends.is_empty()) {
                return Ok(None);
            }
            // What only restarts a timer is done as late as may be.
            let due = choices.iter().map(|&(one, (low, high))| (if changes(one) { low } else { high }, one));
            let Some((delay, one)) =
                due.filter(|(delay, _)| *delay < left).min_by_key(|&(delay, one)| (delay, !changes(one)))
            else {
                walk.delay(left);
                return Ok((left <= state.deadline()).then_some(walk));
            };
            walk.delay(delay);
            walk.state = walk.state.after(self.automaton, one, &state.table(self.automaton))?;
            walk.edges.push(one.edge);
        }
        Ok(None)
    }

    /// One input of each class that the tester can send: it knows only the names that frames have shown.
    pub fn stimuli(&self, state: &State) -> Result<Rc<[Stimulus]>> {
        let table = state.table(self.automaton);
        // Tokens are left out of the key, and put in by `sketch`.
        let places: Table =
            (0..).zip(&table).map(|(place, entry)| (entry.0, entry.1, entry.2.map(|_| place))).collect();
        let key = (state.node.id, places);
        if let Some(known) = self.stimuli.borrow().get(&key) {
            return Ok(known.clone());
        }
        let (mut found, mut classes) = (Vec::new(), foldhash::HashSet::default());
        for (message, &effect) in self.automaton.inputs.iter().zip(&self.automaton.reactions(&state.node)?.of)
        {
            let terms = terms(self.automaton, message, &key.1);
            let guesses = |term: &Term| table.iter().any(|entry| *term == Term::Unnamed(entry.0, entry.1));
            let class = Sketch { form: message.form, terms: renumbered(&terms, false) };
            if !terms.iter().any(guesses)
                && classes.insert(class.clone())
                && self.is_sayable(message.form, &terms)
            {
                found.push(Stimulus { class, message: message.clone(), effect: effect as usize });
            }
        }
        Ok(self.stimuli.borrow_mut().entry(key).or_insert(found.into()).clone())
    }

    /// A stimulus with this state's tokens. Its unnamed numbers stay unnamed.
    pub fn sketch(&self, state: &State, stimulus: &Stimulus) -> Sketch {
        Sketch {
            form: stimulus.message.form,
            terms: terms(self.automaton, &stimulus.message, &state.table(self.automaton)),
        }
    }

    /// The transitions by which a state may take a stimulus now.
    pub fn takers<'s>(&self, state: &'s State, stimulus: &Stimulus) -> Result<Vec<&'s Transition>> {
        let effect = &self.automaton.reactions(&state.node)?.effects[stimulus.effect];
        Ok(effect.iter().filter(|one| state.allows_now(one)).collect())
    }

    pub fn send(
        &self,
        walk: &Walk,
        stimulus: &Stimulus,
        transition: &Transition,
        count: u32,
    ) -> Result<Walk> {
        let (mut next, mut table) = (walk.clone(), walk.state.table(self.automaton));
        let sketches = vec![next.name(self.automaton, &stimulus.message, &mut table)];
        next.act(Act::Send {
            sketches,
            at: walk.state.clone(),
            edge: Some(transition.edge),
            count,
            gap: MARGIN,
        });
        next.state = next.state.after(self.automaton, transition, &table)?;
        next.edges.push(transition.edge);
        Ok(next)
    }

    /// Leaves the device alone until it has nothing new to do. It takes the first of its choices, or the last;
    /// and with `slow`, as long over each as is reasonable.
    pub fn settle(&self, walk: &Walk, last: bool, slow: bool) -> Result<Walk> {
        let (mut walk, mut seen) = (walk.clone(), Vec::new());
        for _ in 0..HORIZON {
            let state = walk.state.clone();
            let mut choices = self.choices(&state);
            if last {
                choices.reverse();
            }
            let changes = |one: &Transition| one.target != state.node.slots;
            let Some(&(one, (low, high))) = choices.iter().find(|(one, _)| changes(one)).or(choices.first())
            else {
                break;
            };
            // A timer may have to be restarted several times before another runs out.
            let is_pending = !changes(one)
                && state.node.own.iter().any(|other| changes(other) && state.window(&other.guard).is_some());
            if !is_pending && seen.contains(&state.node.id) {
                break;
            }
            seen.extend((!is_pending).then_some(state.node.id));
            let late = if high - low <= 5 * SECOND { high } else { low + SECOND };
            walk = self.follow(&walk, one, if slow || !changes(one) { late } else { low })?;
        }
        Ok(walk)
    }
}
