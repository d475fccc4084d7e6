//! Decides trace inclusion, by the cheapest search that can, and then shortens and replays a counterexample.

use wireproof_base::{Diagnostic, Diagnostics, Verdict};

use crate::automaton::Automaton;
use crate::label::{Labels, QUIET};
use crate::lazy::Lazy;
use crate::limits::{Budget, Result, Settings, Stop};
use crate::outcome::{Outcome, Stats};
use crate::proof::Proof;
use crate::reduction::{Groups, Stubborn};
use crate::replay;
use crate::shortest::{Run, Seen, Shortest};
use crate::specification::{Specification, Subsets};
use crate::system::System;

/// Once a counterexample is known, the search for a shorter one stops at this many pairs.
const SHORTENING_PAIRS: u64 = 20_000_000;

/// One implementation, and what is known of it so far.
pub(crate) struct Inclusion<'a> {
    implementation: &'a Automaton,
    stubborn: Option<Stubborn>,
    settings: &'a Settings,
    budget: &'a Budget,
    pub outcome: &'a mut Outcome,
}

impl<'a> Inclusion<'a> {
    /// `specification` tells which outputs can be reordered.
    pub fn new(
        implementation: &'a Automaton,
        specification: &Groups,
        settings: &'a Settings,
        budget: &'a Budget,
        outcome: &'a mut Outcome,
    ) -> Inclusion<'a> {
        let Automaton { groups, model, environment, free_inputs, .. } = implementation;
        let stubborn = (settings.reductions && free_inputs.is_empty()).then(|| {
            Stubborn::new(
                groups,
                model.processes.len(),
                |process| environment.contains(&process),
                specification,
            )
        });
        Inclusion { implementation, stubborn: stubborn.flatten(), settings, budget, outcome }
    }

    fn prove<S: Specification>(&mut self, specification: impl Fn() -> S + Sync) -> Result<Option<Run>> {
        let (automaton, stubborn) = (self.implementation, self.stubborn.as_ref());
        self.outcome.stats = Stats::default();
        self.outcome.reductions = Vec::from_iter(stubborn.map(|_| "partial order"));
        self.outcome.reductions.extend(S::COMPARABLE.then_some("antichains"));
        Proof { automaton, stubborn, specification, settings: self.settings, budget: self.budget }
            .search(&mut self.outcome.stats)
    }

    fn shortest<S: Specification>(
        &mut self,
        specification: S,
        longest: usize,
        most: u64,
    ) -> Result<Option<Run>> {
        let system = System::new(self.implementation, None);
        let mut search =
            Shortest::new(system, specification, Labels::default(), self.settings.semantics, self.budget);
        let found = search.search(longest, most);
        self.outcome.stats += search.stats();
        found
    }

    /// A shortest counterexample. `known` is the end of a reduced search that needs no repeating.
    pub fn decide<S: Specification>(
        &mut self,
        known: Option<Run>,
        exact: impl Fn() -> S + Sync,
    ) -> Result<Option<Run>> {
        let proved = match known {
            Some(run) => Some(Ok(Some(run))),
            None => self.settings.reductions.then(|| self.prove(&exact)),
        };
        match proved {
            Some(Ok(Some(run))) => match self.shortest(exact(), run.trace().count() - 1, SHORTENING_PAIRS) {
                Ok(shorter) => Ok(shorter.or(Some(run))),
                Err(stop) if matches!(*stop, Stop::Broken(_)) => Err(stop),
                Err(_) => {
                    self.outcome
                        .remarks
                        .push("A limit was reached while looking for a shorter trace.".to_owned());
                    Ok(Some(run))
                }
            },
            // A counterexample may still lie short of the overflow.
            Some(Err(stop)) if !matches!(*stop, Stop::Overflow(_)) => Err(stop),
            Some(Ok(None)) => Ok(None),
            Some(Err(_)) | None => {
                self.outcome.stats = Stats::default();
                self.outcome.reductions = Vec::from_iter(S::COMPARABLE.then_some("antichains"));
                self.shortest(exact(), usize::MAX, u64::MAX)
            }
        }
    }

    /// Holds the implementation against an automaton that is called `name`.
    pub fn against(&mut self, specification: &Automaton, name: &str) -> Result<()> {
        check_signatures(self.implementation, specification, name)?;
        let (budget, mut known) = (self.budget, None);
        let exact = || Subsets::new(System::new(specification, None), budget);
        if self.settings.reductions
            && specification.groups.decisive
            && specification.is_plainly_input_enabled()
        {
            let proved = self.prove(|| Lazy::new(System::new(specification, None), budget));
            self.outcome.reductions.push("lazy specification");
            match proved {
                Ok(None) => {
                    self.outcome.verdict = Verdict::Pass;
                    return Ok(());
                }
                Ok(Some(run)) => known = confirm(run, exact())?,
                Err(stop) if matches!(*stop, Stop::Overflow(_)) => {}
                Err(stop) => return Err(stop),
            }
        }
        let Some(run) = self.decide(known, exact)? else {
            self.outcome.verdict = Verdict::Pass;
            return Ok(());
        };
        if replay::accepts(specification, &run, budget)? {
            return Err(replay::disagreement(&specification.model));
        }
        self.fail(&run, refusal(&run, name))
    }

    pub fn fail(&mut self, run: &Run, reason: String) -> Result<()> {
        self.outcome.run = replay::perform(self.implementation, run)?;
        (self.outcome.verdict, self.outcome.reason) = (Verdict::Fail, Some(reason));
        Ok(())
    }
}

/// What the specification `name` has against the last step of `run`.
pub(crate) fn refusal(run: &Run, name: &str) -> String {
    match run.trace().last() {
        Some(Seen::Action(label, text)) if label.input => format!("{name} has no input {text} here"),
        Some(Seen::Action(_, text)) => format!("{name} cannot end this trace with {text}"),
        _ => format!("{name} cannot fall silent at the end of this trace: it still has something to do"),
    }
}

/// The run, if the exact specification refuses it too.
fn confirm(run: Run, mut specification: impl Specification) -> Result<Option<Run>> {
    let mut labels = Labels::default();
    let mut follow = || {
        let mut set = specification.start(&mut labels)?;
        for seen in run.trace() {
            let label = match seen {
                Seen::Action(label, text) => labels.number(label.clone(), || text.clone()),
                _ => QUIET,
            };
            let Some(next) = specification.after(set, label, &mut labels)? else { return Ok(true) };
            set = next;
        }
        Ok(false)
    };
    let refused: Result<bool> = follow();
    match refused {
        Err(stop) if !matches!(*stop, Stop::Overflow(_)) => Err(stop),
        refused => Ok(refused.unwrap_or(false).then_some(run)),
    }
}

/// Refuses an action that has different parameters on the two sides.
fn check_signatures(implementation: &Automaton, specification: &Automaton, name: &str) -> Result<()> {
    let width = |channel: &wireproof_lang::model::Channel| {
        Vec::from_iter(channel.parameters.iter().map(|ty| ty.size()))
    };
    for (index, own) in implementation.model.channels.iter().enumerate() {
        if implementation.channel(&own.name) == Some(index)
            && let Some(other) = specification.channel(&own.name)
            && width(own) != width(&specification.model.channels[other])
        {
            let message = format!("the action `{}` has other parameters in {name}", own.name);
            return Err(Stop::broken(&implementation.model, Diagnostic::error(own.span, message)));
        }
    }
    Ok(())
}

/// Runs `search`, and turns a limit into an inconclusive outcome.
pub(crate) fn conclude(
    mut outcome: Outcome,
    search: impl FnOnce(&mut Outcome) -> Result<()>,
) -> std::result::Result<Outcome, Diagnostics> {
    match search(&mut outcome).map_err(|stop| *stop) {
        Ok(()) => {}
        Err(Stop::Broken(error)) => return Err(error),
        Err(Stop::Limit(reason) | Stop::Overflow(reason)) => {
            (outcome.verdict, outcome.reason) = (Verdict::Inconclusive, Some(reason));
        }
    }
    Ok(outcome)
}
