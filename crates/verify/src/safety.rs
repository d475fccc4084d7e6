//! Runs the searches that settle a set of aims, changing course when a search reports that it must.

use std::time::{Duration, Instant};

use wireproof_base::Diagnostic;
use wireproof_engine::Fault;
use wireproof_engine::tree::{Network, Node};
use wireproof_lang::model::Model;

use crate::budget::Limit;
use crate::graph::{Aim, Mode, Space};
use crate::reduce::{Abstraction, Groups, Symmetry, forget_dead};
use crate::search::{Ending, Found, Plan, Report, search};
use crate::trace::Route;
use crate::{Order, Reduction, Settings, Stats, TraceKind};

/// What a doubted aim gets beyond the time that has been spent, unless there is a deadline anyway.
const MOOT_GRACE: Duration = Duration::from_secs(3);
const UNABSTRACTED_GRACE: Duration = Duration::from_secs(30);

/// A model that is being checked.
pub(crate) struct Subject<'m> {
    pub model: &'m Model,
    pub network: Network,
    pub settings: &'m Settings,
    pub abstraction: Option<Abstraction>,
}

#[derive(Clone, Debug)]
pub(crate) enum Resolution {
    Found(Found<Route>),
    /// No state has the target.
    Absent,
    Limit(Limit),
    Fault(Box<Fault>, Route),
    Doubt(Doubt),
}

/// Why an aim was given only a little time, which was not enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// Another query has failed.
    Moot,
    /// The abstraction cannot tell whether the model deadlocks, so the full model was tried.
    TooAbstract,
}

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub resolution: Resolution,
    pub stats: Stats,
    pub reductions: Vec<Reduction>,
    pub abstracted: bool,
    pub time_lock: Option<Route>,
}

/// What has been learnt about how to search.
struct Course {
    warming_up: bool,
    bisimilar: bool,
    symmetric: bool,
    /// `None` until zones per discrete state have shown whether it is worth its cost.
    local: Option<bool>,
}

fn mentions(aim: &Aim, deadlock: bool) -> bool {
    aim.target.any(&|node| *node == Node::Deadlock(deadlock))
}

impl Subject<'_> {
    /// The outcome of each aim. With `observes_all`, no value is forgotten.
    pub fn explore(&self, aims: &[Aim], observes_all: bool) -> Result<Vec<Outcome>, Diagnostic> {
        self.explore_until(aims, observes_all, &[])
    }

    /// Once the target of one of the `decisive` aims is reached, the others get only a little longer.
    pub fn explore_until(
        &self,
        aims: &[Aim],
        observes_all: bool,
        decisive: &[usize],
    ) -> Result<Vec<Outcome>, Diagnostic> {
        let mut outcomes = self.settle(aims, observes_all, decisive)?;
        let seconds = outcomes.iter().map(|outcome| outcome.stats.seconds).fold(0.0, f64::max);
        for (doubt, grace) in [(Doubt::Moot, MOOT_GRACE), (Doubt::TooAbstract, UNABSTRACTED_GRACE)] {
            let open: Vec<usize> = (0..aims.len())
                .filter(|&aim| matches!(outcomes[aim].resolution, Resolution::Doubt(own) if own == doubt))
                .collect();
            if open.is_empty() {
                continue;
            }
            let mut settings = self.settings.clone();
            let own_deadline = settings.budget.deadline.is_none();
            settings.budget.deadline.get_or_insert(Instant::now() + grace + Duration::from_secs_f64(seconds));
            let abstraction = self.abstraction.clone().filter(|_| doubt != Doubt::TooAbstract);
            let subject = Subject {
                model: self.model,
                network: self.network.clone(),
                settings: &settings,
                abstraction,
            };
            let rest: Vec<Aim> = open.iter().map(|&aim| aims[aim].clone()).collect();
            for (aim, mut outcome) in open.into_iter().zip(subject.settle(&rest, observes_all, &[])?) {
                if own_deadline && matches!(outcome.resolution, Resolution::Limit(Limit::Time)) {
                    outcome.resolution = Resolution::Doubt(doubt);
                }
                outcomes[aim] = outcome;
            }
        }
        Ok(outcomes)
    }

    fn settle(
        &self,
        aims: &[Aim],
        observes_all: bool,
        decisive: &[usize],
    ) -> Result<Vec<Outcome>, Diagnostic> {
        let settings = self.settings;
        let mut outcomes: Vec<Option<Outcome>> = vec![None; aims.len()];
        let mut course = Course {
            warming_up: settings.warm_up > 0,
            bisimilar: aims.iter().any(|aim| mentions(aim, true) && mentions(aim, false)),
            symmetric: settings.allows(Reduction::Symmetry),
            local: (!settings.allows(Reduction::LocalTime) || settings.trace != TraceKind::Some)
                .then_some(false),
        };
        if settings.warm_up == 0 {
            course.local.get_or_insert(true);
        }
        let mut seconds = 0.0;
        loop {
            let open: Vec<usize> = (0..aims.len()).filter(|&aim| outcomes[aim].is_none()).collect();
            if open.is_empty() {
                return Ok(outcomes.into_iter().flatten().collect());
            }
            let open_aims: Vec<Aim> = open.iter().map(|&aim| aims[aim].clone()).collect();
            let (space, mut plan, reductions) = self.prepare(open_aims, &course, observes_all)?;
            plan.decisive =
                open.iter().take(64).rev().fold(0, |bits, aim| bits << 1 | u64::from(decisive.contains(aim)));
            let Report { ending, mut stats, found, time_lock, .. } = match space {
                Some(ref space) => search(space, plan),
                None => Report::empty(Ending::MayDeadlock, open.len()),
            };
            seconds += stats.seconds;
            stats.seconds = seconds;
            let has_fillers = space
                .as_ref()
                .and_then(|space| space.symmetry.as_ref())
                .is_some_and(|symmetry| symmetry.has_fillers);
            let faults = matches!(ending, Ending::Fault(..))
                || found.iter().any(|found| matches!(found, Some(Found::Fault(..))));
            // Under these two, a fault need not be one of the model's.
            let doubted = faults && (has_fillers || plan.mode.local);
            let decided = open
                .iter()
                .zip(&found)
                .any(|(aim, found)| decisive.contains(aim) && matches!(found, Some(Found::Target(_))));
            for (&aim, found) in open.iter().zip(found) {
                let resolution = match (found, &ending) {
                    (Some(found @ Found::Target(_)), _) => Resolution::Found(found),
                    _ if doubted && decided => Resolution::Doubt(Doubt::Moot),
                    _ if doubted => continue,
                    (Some(found @ Found::Fault(..)), _) | (Some(found), Ending::Exhausted) => {
                        Resolution::Found(found)
                    }
                    (None, Ending::Exhausted) => Resolution::Absent,
                    (_, Ending::Limit(limit)) => Resolution::Limit(*limit),
                    (_, Ending::Fault(fault, route)) => Resolution::Fault(fault.clone(), route.clone()),
                    (_, Ending::MayDeadlock) if self.abstraction.is_some() && mentions(&aims[aim], true) => {
                        Resolution::Doubt(Doubt::TooAbstract)
                    }
                    _ if decided => Resolution::Doubt(Doubt::Moot),
                    _ => continue,
                };
                outcomes[aim] = Some(Outcome {
                    resolution,
                    stats,
                    reductions: reductions.clone(),
                    abstracted: self.abstraction.is_some(),
                    time_lock: time_lock.clone(),
                });
            }
            match ending {
                _ if doubted && has_fillers => course.symmetric = false,
                _ if doubted => course.local = Some(false),
                Ending::Impatient => course.warming_up = false,
                Ending::Interleavings => course.local = Some(true),
                Ending::Drifted => course.local = Some(false),
                Ending::MayDeadlock => course.bisimilar = self.abstraction.is_none(),
                _ => {}
            }
        }
    }

    /// There is no space if an aim is a deadlock, and the abstraction cannot tell one.
    fn prepare(
        &self,
        mut aims: Vec<Aim>,
        course: &Course,
        observes_all: bool,
    ) -> Result<(Option<Space>, Plan, Vec<Reduction>), Diagnostic> {
        let (settings, mut network, mut plan) =
            (self.settings, self.network.clone(), Plan::new(self.settings));
        if let Some(abstraction) = &self.abstraction {
            let tells_deadlock = abstraction.apply(self.model, &mut network, &aims)?;
            if aims.iter().any(|aim| mentions(aim, true)) && (!tells_deadlock || course.bisimilar) {
                return Ok((None, plan, Vec::new()));
            }
        }
        if course.warming_up {
            let order = if plan.order == Order::Mixed { Order::BreadthFirst } else { plan.order };
            let space = Space::new(self.model, network, &aims, course.bisimilar, &[])?;
            return Ok((
                Some(space),
                Plan { threads: 1, order, patience: Some(settings.warm_up), ..plan },
                Vec::new(),
            ));
        }
        let forgets = settings.allows(Reduction::DeadVariables) && !observes_all;
        let forgotten = forgets.then(|| forget_dead(&mut network, &aims)).flatten();
        let ignored = forgotten.as_deref().unwrap_or_default();
        let symmetry = course.symmetric.then(|| Symmetry::find(&mut network, &mut aims, ignored)).flatten();
        let mut space = Space::new(self.model, network, &aims, course.bisimilar, ignored)?;
        space.groups =
            (course.local != Some(false) && !space.is_untimed()).then(|| Groups::new(&space)).flatten();
        plan.minds_interleavings = space.groups.is_some() && course.local.is_none();
        plan.mode = Mode {
            chains: settings.allows(Reduction::CommittedChains)
                && !plan.shortest
                && space.program.has_committed(),
            symmetric: symmetry.is_some() && space.limits.diagonals.is_empty(),
            local: space.groups.is_some() && course.local == Some(true),
        };
        space.symmetry = symmetry;
        let used = [forgotten.is_some(), plan.mode.chains, plan.mode.symmetric, plan.mode.local];
        Ok((
            Some(space),
            plan,
            Reduction::ALL
                .into_iter()
                .zip(used)
                .filter_map(|(reduction, used)| used.then_some(reduction))
                .collect(),
        ))
    }
}
