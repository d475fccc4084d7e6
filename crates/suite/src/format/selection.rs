//! Choosing cases by id, category and protocol, and sharing them among CI runners.

use super::case::category;
use super::instance::Instance;

/// An empty list selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Ids, in which `*` stands for any text.
    pub ids: Vec<String>,
    pub categories: Vec<String>,
    pub protocols: Vec<String>,
    /// Whether opt-in cases run without being named.
    pub all: bool,
    /// This runner, counted from 1, and how many there are.
    pub shard: Option<(usize, usize)>,
}

impl Selection {
    /// The chosen cases, and the ids of the opt-in ones that were left out. A word that selects nothing
    /// is an error, since a typing mistake must not shrink a run unseen.
    pub fn apply(&self, mut instances: Vec<Instance>) -> Result<(Vec<Instance>, Vec<String>), String> {
        type Test = fn(&Instance, &str) -> bool;
        let tests: [(&str, &[String], Test); 3] = [
            ("id", &self.ids, |one, word| glob(word, &one.id) || glob(word, &one.case.id)),
            ("category", &self.categories, |one, word| {
                one.case.categories.iter().any(|own| Some(&**own) == category(word))
            }),
            ("protocol", &self.protocols, |one, word| {
                one.case.source["protocol"].texts().iter().any(|own| glob(word, own))
            }),
        ];
        for (what, words, test) in tests {
            if let Some(word) = words.iter().find(|word| !instances.iter().any(|one| test(one, word))) {
                return Err(format!("no test case has the {what} `{word}`"));
            }
        }
        instances.retain(|one| {
            tests.iter().all(|(_, words, test)| words.is_empty() || words.iter().any(|word| test(one, word)))
        });
        let named = |one: &Instance| {
            self.ids
                .iter()
                .any(|id| id.eq_ignore_ascii_case(&one.id) || id.eq_ignore_ascii_case(&one.case.id))
        };
        let (mut chosen, skipped): (Vec<_>, Vec<_>) = instances
            .into_iter()
            .partition(|one| self.all || named(one) || one.case.source.get("opt-in").is_none());
        if chosen.is_empty() {
            return Err(if skipped.is_empty() {
                "no test case is selected"
            } else {
                "only opt-in cases are selected; add --all"
            }
            .into());
        }
        if let Some((runner, runners)) = self.shard {
            if runner > chosen.len() {
                return Err(format!(
                    "the share {runner}/{runners} is empty, since only {} cases are selected",
                    chosen.len()
                ));
            }
            // By id, so that the order of the arguments does not matter.
            let mut ids: Vec<String> = chosen.iter().map(|one| one.id.clone()).collect();
            ids.sort();
            chosen.retain(|one| ids.binary_search(&one.id).is_ok_and(|rank| rank % runners == runner - 1));
        }
        let mut skipped: Vec<String> = skipped.into_iter().map(|one| one.case.id.clone()).collect();
        skipped.dedup();
        Ok((chosen, skipped))
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.trim().to_lowercase(), text.to_lowercase());
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let inner = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(end));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}
