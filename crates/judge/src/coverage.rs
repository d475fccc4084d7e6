//! What the events have put to the test. Only what every cheapest explanation agrees on counts as exercised.

use wireproof_base::{Level, Place};

use crate::Specification;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClauseCoverage {
    pub level: Level,
    pub reference: String,
    pub text: String,
    /// A step that it guards was taken, or a deadline that it sets was running.
    pub exercised: bool,
    pub violated: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EdgeCoverage {
    /// As in `send: Probing -> Using`.
    pub name: String,
    pub place: Place,
    pub exercised: bool,
}

/// In the order of the model's clauses, and of its processes' edges.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub clauses: Vec<ClauseCoverage>,
    pub edges: Vec<EdgeCoverage>,
}

impl Coverage {
    pub(crate) fn new(
        specification: &Specification,
        covered: &[u64],
        broken: impl Iterator<Item = usize>,
    ) -> Coverage {
        let model = specification.model();
        let bit = |bit: usize| covered.get(bit / 64).is_some_and(|word| word >> (bit % 64) & 1 == 1);
        let mut coverage = Coverage::default();
        for (process, edge) in
            model.processes.iter().flat_map(|process| process.edges.iter().map(move |edge| (process, edge)))
        {
            let action = edge.sync.as_ref().map_or("step", |sync| &model.channels[sync.channel].name);
            let [source, target] = [edge.source, edge.target].map(|at| &process.locations[at].name);
            let (name, place) = (format!("{action}: {source} -> {target}"), model.sources.place(edge.span));
            coverage.edges.push(EdgeCoverage { name, place, exercised: bit(coverage.edges.len()) });
        }
        for (at, clause) in (coverage.edges.len()..).zip(&model.clauses) {
            let (reference, text) = (clause.reference.clone(), clause.text.clone());
            coverage.clauses.push(ClauseCoverage {
                level: clause.level,
                reference,
                text,
                exercised: bit(at),
                violated: 0,
            });
        }
        for clause in broken.filter(|&clause| clause < model.clauses.len()) {
            coverage.clauses[clause].exercised = true;
            coverage.clauses[clause].violated += 1;
        }
        coverage
    }

    /// That of no events at all.
    pub fn none(specification: &Specification) -> Coverage {
        Coverage::new(specification, &[], std::iter::empty())
    }

    /// Adds the coverage of other events of the same specification.
    pub fn merge(&mut self, other: &Coverage) {
        for (mine, theirs) in self.clauses.iter_mut().zip(&other.clauses) {
            mine.exercised |= theirs.exercised;
            mine.violated += theirs.violated;
        }
        self.edges.iter_mut().zip(&other.edges).for_each(|(mine, theirs)| mine.exercised |= theirs.exercised);
    }
}
