//! Answers a model's queries. Those that only ask about single states share one search.

use wireproof_base::{Diagnostic, Span, Verdict};
use wireproof_engine::Options;
use wireproof_engine::tree::{Network, Node};
use wireproof_lang::model::{Expr, Model, Property, Query};

use crate::graph::Aim;
use crate::reduce::Abstraction;
use crate::safety::Subject;
use crate::witness::Claim;
use crate::{Answer, Settings, TraceKind, zeno};

/// One answer for each query, in order. With no query, every state is explored, and there is one answer
/// that has the figures. An error here is one that no query could be answered under.
pub fn check(model: &Model, queries: &[Query], settings: &Settings) -> Result<Vec<Answer>, Diagnostic> {
    let mut subject = Subject::new(model, settings, Options::default())?;
    let everything = [query("explore every state".to_owned(), Property::Invariantly(Expr::Constant(1)))];
    let (observes_all, queries) =
        (queries.is_empty(), if queries.is_empty() { &everything } else { queries });

    let mut answers: Vec<Option<Answer>> = vec![None; queries.len()];
    let (mut claims, mut aims) = (Vec::new(), Vec::new());
    for (index, query) in queries.iter().enumerate() {
        let (property, sought) = match &query.property {
            Property::Possibly(property) => (property, true),
            Property::Invariantly(property) => (property, false),
            _ => continue,
        };
        match subject.lower(query, property, sought) {
            Ok(target) => {
                claims.push((index, Claim { query, property, sought }));
                aims.push(Aim::reach(target));
            }
            Err(diagnostic) => answers[index] = Some(subject.refusal(query, &diagnostic)),
        }
    }
    let hurries =
        settings.hurries_after_failure && settings.budget.deadline.is_none() && subject.abstraction.is_none();
    let decisive: Vec<usize> = (0..aims.len()).filter(|&aim| hurries && !claims[aim].1.sought).collect();
    for (((index, claim), aim), outcome) in
        claims.into_iter().zip(&aims).zip(subject.explore_until(&aims, observes_all, &decisive)?)
    {
        let answer = subject.safety_answer(claim, &aim.target, &outcome)?;
        answers[index] = Some(if settings.trace == TraceKind::Fastest {
            subject.fastest(claim, aim, answer)?
        } else {
            answer
        });
    }
    let answers = queries.iter().zip(answers).map(|(query, answer)| {
        answer.unwrap_or_else(|| {
            subject.alone(query).unwrap_or_else(|diagnostic| subject.refusal(query, &diagnostic))
        })
    });
    let mut answers: Vec<Answer> = answers.collect();
    answers[0].warnings.extend(zeno::timeless_loops(model, &subject.network));
    Ok(answers)
}

/// The query whether TChecker's labels can all hold at once.
pub fn labels(model: &Model, labels: &[String]) -> Result<Query, Diagnostic> {
    let locations = || {
        let processes = model.processes.iter().enumerate();
        processes.flat_map(|(process, own)| {
            own.locations.iter().enumerate().map(move |(location, own)| (process, location, own))
        })
    };
    let holds =
        |label: &String| {
            let carriers = locations().filter(|(_, _, own)| own.labels.contains(label));
            let places: Vec<Expr> =
                carriers.map(|(process, location, _)| Expr::At { process, location }).collect();
            let known = locations().flat_map(|(_, _, own)| &own.labels).map(String::as_str);
            match places.is_empty() {
                true => Err(Diagnostic::error(None, format!("no location has the label `{label}`"))
                    .suggest(label, known)),
                false => Ok(Expr::Or(places)),
            }
        };
    let all = labels.iter().map(holds).collect::<Result<_, _>>()?;
    Ok(query(format!("E<> {}", labels.join(" && ")), Property::Possibly(Expr::And(all))))
}

pub(crate) fn query(text: String, property: Property) -> Query {
    Query { title: None, text, locals: Vec::new(), property, span: Span::default() }
}

impl<'m> Subject<'m> {
    pub fn new(
        model: &'m Model,
        settings: &'m Settings,
        options: Options,
    ) -> Result<Subject<'m>, Diagnostic> {
        let network = Network::new(model, options)?;
        let abstraction = Some(&settings.abstracted).filter(|names| !names.is_empty());
        let abstraction =
            abstraction.map(|names| Abstraction::new(model, &network.memory, names)).transpose()?;
        zeno::can_start(model)?;
        Ok(Subject { model, network, settings, abstraction })
    }

    /// The states in which a query's `property` has this truth.
    pub fn lower(&mut self, query: &Query, property: &Expr, truth: bool) -> Result<Node, Diagnostic> {
        let node = self.network.lower(self.model, property, &query.locals, query.span)?;
        let memory = &self.network.memory;
        let node = if truth { memory.truth(node) } else { memory.not(node) };
        let dropped =
            self.abstraction.as_ref().map(|abstraction| abstraction.used_by(memory, [&node].into_iter()));
        match dropped.as_deref() {
            Some([name, ..]) => Err(Diagnostic::error(
                query.span,
                format!("the query needs `{name}`, which --abstract drops"),
            )),
            Some(_) if node.any(&|node| *node == Node::Deadlock(false)) => Err(Diagnostic::error(
                query.span,
                "with --abstract, a query can only look for a deadlock, not for its absence",
            )),
            _ => Ok(node),
        }
    }

    /// Answers a query that needs a search of its own.
    fn alone(&mut self, query: &Query) -> Result<Answer, Diagnostic> {
        match &query.property {
            Property::Refused(diagnostic) => Err(diagnostic.clone()),
            _ if self.abstraction.is_some() => Ok(Answer::new(query, Verdict::Inconclusive)
                .because("--abstract preserves only `A[]` and `E<>`; check this query without it")),
            Property::Extremum { extreme, filter, terms } => self.extremum(query, *extreme, filter, terms),
            Property::PotentiallyAlways(kept) => self.liveness(query, None, kept, true),
            Property::Eventually(goal) => self.liveness(query, None, goal, false),
            Property::LeadsTo(trigger, goal) => self.liveness(query, Some(trigger), goal, false),
            Property::Possibly(_) | Property::Invariantly(_) => unreachable!("these share a search"),
        }
    }
}
