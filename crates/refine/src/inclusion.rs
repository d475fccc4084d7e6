//! Decides trace inclusion, by the cheapest search that can, and then shortens and replays a counterexample.

use wireproof_base::{Diagnostic, Diagnostics, Verdict};

use crate::automaton::Automaton;
use crate::label::Labels;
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
const SHORTENING_PAIRS: u64 = 2_000_000;

/// Where a shorter counterexample is looked for. Keeping to the known one's inputs is cheap, and comes first.
#[derive(Clone, Copy)]
enum Inputs {
    Same,
    Any,
}

/// One implementation, and what is known of it so far.
pub(crate) struct Inclusion<'a> {
    implementation: &'a Automaton,
    /// The stubborn sets that keep the verdict, and those that keep every trace.
    reordering: Option<Stubborn>,
    hidden: Option<Stubborn>,
    settings: &'a Settings,
    budget: &'a Budget,
    outcome: &'a mut Outcome,
}

fn is_overflow<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|stop| matches!(**stop, Stop::Overflow(_)))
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
        let [reordering, hidden] = [Some(specification), None].map(|specification| {
            let is_input = |process| environment.contains(&process);
            (settings.reductions && free_inputs.is_empty())
                .then(|| Stubborn::new(groups, model.processes.len(), is_input, specification))?
        });
        Inclusion { implementation, reordering, hidden, settings, budget, outcome }
    }

    fn begin<S: Specification>(&mut self) {
        self.outcome.stats = Stats::default();
        self.outcome.reductions = self.hidden.iter().map(|_| "partial order").chain(S::TECHNIQUE).collect();
    }

    fn prove<S: Specification>(&mut self, specification: impl Fn() -> S + Sync) -> Result<Option<Run>> {
        self.begin::<S>();
        let (automaton, stubborn) = (self.implementation, self.reordering.as_ref());
        Proof { automaton, stubborn, specification, settings: self.settings, budget: self.budget }
            .search(&mut self.outcome.stats)
    }

    /// The shortest counterexample, or else the shortest that improves on a known one.
    fn shortest(
        &mut self,
        specification: impl Specification,
        known: Option<(&Run, Inputs)>,
    ) -> Result<Option<Run>> {
        let (system, spare) = (System::new(self.implementation, self.hidden.as_ref()), self.budget.spare());
        let budget = if known.is_some() { &spare } else { self.budget };
        let mut search =
            Shortest::new(system, specification, Labels::default(), self.settings.semantics, budget);
        if let Some((run, Inputs::Same)) = known {
            search.keep_to_inputs_of(run);
        }
        let found = match known {
            Some((run, _)) => search.search(run.trace().count() - 1, SHORTENING_PAIRS),
            None => search.search(usize::MAX, u64::MAX),
        };
        self.outcome.stats += search.stats();
        found
    }

    /// A shortest run that `specification` refuses, given one. If that cannot be told, it says so.
    fn shorten(&mut self, run: &Run, inputs: Inputs, specification: impl Specification) -> Result<Run> {
        match self.shortest(specification, Some((run, inputs))) {
            Ok(shorter) => Ok(shorter.unwrap_or_else(|| run.clone())),
            Err(stop) => self.settle_for(run, stop),
        }
    }

    /// A counterexample stands even if the search for a shorter one has reached a limit.
    fn settle_for(&mut self, run: &Run, stop: Box<Stop>) -> Result<Run> {
        if matches!(*stop, Stop::Broken(_)) {
            return Err(stop);
        }
        self.outcome.remarks = vec!["A limit was reached while looking for a shorter trace.".to_owned()];
        Ok(run.clone())
    }

    /// A shortest counterexample.
    pub fn decide<S: Specification>(&mut self, exact: impl Fn() -> S + Sync) -> Result<Option<Run>> {
        if self.settings.reductions {
            let proved = self.prove(&exact);
            // A counterexample may still lie short of an overflow.
            if !is_overflow(&proved) {
                let Some(run) = proved? else { return Ok(None) };
                let run = self.shorten(&run, Inputs::Same, exact())?;
                return self.shorten(&run, Inputs::Any, exact()).map(Some);
            }
        }
        self.begin::<S>();
        self.shortest(exact(), None)
    }

    /// As [`Inclusion::decide`], trying first the specifications that may refuse too much.
    fn decide_lazily(&mut self, specification: &Automaton) -> Result<Option<Run>> {
        let budget = self.budget;
        let exact = || Subsets::new(System::new(specification, None), budget);
        let is_real = |run: &Run| {
            let refused = run.is_refused_by(&mut exact());
            if is_overflow(&refused) { Ok(false) } else { refused }
        };
        let usable = self.settings.reductions
            && specification.groups.decisive
            && specification.is_plainly_input_enabled();
        let lazy = |foresight| Lazy::new(System::new(specification, None), foresight, budget);
        let mut known = None;
        for foresight in [false, true].into_iter().filter(|_| usable) {
            let proved = self.prove(|| lazy(foresight));
            if is_overflow(&proved) {
                break;
            }
            let Some(run) = proved? else { return Ok(None) };
            if is_real(&run)? {
                known = Some(run);
                break;
            }
        }
        let Some(mut run) = known else { return self.decide(exact) };
        'shortening: for inputs in [Inputs::Same, Inputs::Any] {
            for foresight in [false, true] {
                let shorter = self.shorten(&run, inputs, lazy(foresight))?;
                let is_same = shorter.trace().count() == run.trace().count();
                match if is_same { Ok(true) } else { is_real(&shorter) } {
                    Ok(true) => {
                        run = shorter;
                        continue 'shortening;
                    }
                    Ok(false) => {}
                    Err(stop) => return self.settle_for(&run, stop).map(Some),
                }
            }
            run = self.shorten(&run, inputs, exact())?;
        }
        Ok(Some(run))
    }

    /// Holds the implementation against an automaton that is called `name`.
    pub fn against(&mut self, specification: &Automaton, name: &str) -> Result<()> {
        check_signatures(self.implementation, specification, name)?;
        let Some(run) = self.decide_lazily(specification)? else {
            self.outcome.verdict = Verdict::Pass;
            return Ok(());
        };
        if replay::accepts(specification, &run)? {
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

/// Refuses an action that has different parameters on the two sides, and an input that would never be tried.
fn check_signatures(implementation: &Automaton, specification: &Automaton, name: &str) -> Result<()> {
    let width = |channel: &wireproof_lang::model::Channel| {
        Vec::from_iter(channel.parameters.iter().map(|ty| ty.size()))
    };
    for listener in specification.model.processes.iter().flat_map(|process| &process.listens) {
        let input = &specification.model.channels[listener.channel];
        if !input.hidden && implementation.channel(&input.name).is_none() {
            let message = format!("`{}` is an input of {name}, and not of the implementation", input.name);
            let error = Diagnostic::error(input.span, message).help("both sides need the same inputs");
            return Err(Stop::broken(&specification.model, error));
        }
    }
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
