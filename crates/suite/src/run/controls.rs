//! Controls for the checks that hold because something was not found.
//!
//! Nothing declares the keys of a command's output, so a misspelt one is never found either. Such a check
//! counts only if some reading of the same source, before or after it, shows what it looked for.

use std::collections::{BTreeMap, HashMap};

use crate::data::{Pattern, Value, pattern};
use crate::format::topology::NodeId;

/// The bytes of readings that a case keeps. One that is not kept can only leave a doubt standing.
const MAX_KEPT: usize = 64 << 20;

/// A node, and the state or command that was read there.
pub(crate) type Origin = (NodeId, String);

/// A check that has held.
pub(crate) struct Claim {
    pub origin: Origin,
    /// Without one, the claim is that the command failed.
    pub pattern: Option<Pattern>,
    /// Whether it held by matching.
    pub matched: bool,
    /// What was looked for, in words.
    pub subject: String,
}

#[derive(Default)]
pub(crate) struct Controls {
    /// The readings that succeeded.
    readings: HashMap<Origin, Vec<Value>>,
    kept: usize,
    claims: BTreeMap<(String, bool), Claim>,
}

impl Controls {
    pub fn saw(&mut self, origin: &Origin, reading: &Value) {
        let earlier = self.readings.entry(origin.clone()).or_default();
        let is_new = !earlier.last().is_some_and(|last| pattern::same(last, reading));
        if is_new && self.kept < MAX_KEPT {
            self.kept += reading.weight();
            earlier.push(reading.clone());
        }
    }

    pub fn claim(&mut self, claim: Claim) {
        self.claims.insert((claim.subject.clone(), claim.matched), claim);
    }

    /// The claims that no reading has borne out.
    pub fn doubts(&self) -> Vec<String> {
        self.claims.values().filter_map(|claim| self.doubt(claim)).collect()
    }

    fn doubt(&self, claim: &Claim) -> Option<String> {
        let readings: Vec<&Value> = self.readings.get(&claim.origin).into_iter().flatten().collect();
        let unseen = match &claim.pattern {
            Some(pattern) => pattern.unseen(&readings, claim.matched)?,
            None => readings.is_empty().then(|| "the command succeed".to_owned())?,
        };
        Some(format!(
            "cannot tell whether there is {}: no reading showed {unseen}, so it may be misspelt; \
             add a step in which it shows",
            claim.subject
        ))
    }
}
