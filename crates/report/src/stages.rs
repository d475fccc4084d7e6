//! The times of one procedure on networks of different sizes, side by side.
//!
//! Cases are compared if they are of one suite, have the same steps, carried them all out, and each have
//! another number of devices under test.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::run::CaseResult;

/// The terminal shows this many characters of a step's action.
const ACTION_WIDTH: usize = 50;

#[derive(Debug, Serialize)]
pub struct Table {
    /// Each has a name, and then a cell for each case.
    pub rows: Vec<(String, Vec<String>)>,
    pub conclusion: String,
}

fn devices(case: &CaseResult) -> usize {
    case.topology.nodes.iter().filter(|node| node.role == "DUT").count()
}

pub fn tables(results: &[CaseResult]) -> Vec<Table> {
    let mut groups: BTreeMap<_, Vec<&CaseResult>> = BTreeMap::new();
    let complete =
        |case: &&CaseResult| case.steps.len() > 1 && case.steps.iter().all(|step| step.verdict.is_some());
    for case in results.iter().filter(complete) {
        let actions: Vec<&String> = case.steps.iter().map(|step| &step.action).collect();
        groups.entry((&case.about.suite, actions)).or_default().push(case);
    }
    let table = |mut cases: Vec<&CaseResult>| {
        cases.sort_by_key(|case| devices(case));
        let grows = cases.len() > 1 && cases.is_sorted_by(|a, b| devices(a) < devices(b));
        grows.then(|| Table::new(&cases))
    };
    groups.into_values().filter_map(table).collect()
}

impl Table {
    /// The first step of a case is its set-up.
    fn new(cases: &[&CaseResult]) -> Table {
        let row = |name: &str, cell: &dyn Fn(&CaseResult) -> String| {
            (name.to_owned(), cases.iter().map(|case| cell(case)).collect())
        };
        let time = |seconds: f64| format!("{seconds:.2} s");
        let procedure = |case: &CaseResult| case.steps[1..].iter().map(|step| step.seconds).sum::<f64>();
        let mut rows = vec![
            row("", &|case| case.test_id.clone()),
            row("Devices under test", &|case| devices(case).to_string()),
            row("Lab set-up, evidence and teardown", &|case| time(case.seconds - procedure(case))),
        ];
        let steps = cases[0].steps.iter().enumerate().skip(1);
        rows.extend(steps.map(|(index, step)| row(&step.action, &|case| time(case.steps[index].seconds))));
        rows.push(row("Total", &|case| time(case.seconds)));
        let ratio = cases.iter().map(|case| case.seconds).sum::<f64>() / cases[0].seconds;
        let conclusion =
            format!("All {} take {ratio:.1} times as long as {} alone.", cases.len(), cases[0].test_id);
        Table { rows, conclusion }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            self.rows.iter().flat_map(|(_, cells)| cells).map(|cell| cell.chars().count()).max().unwrap_or(0);
        for (name, cells) in &self.rows {
            let name = name.lines().next().unwrap_or_default();
            match name.chars().count() {
                ..=ACTION_WIDTH => write!(f, "  {name:ACTION_WIDTH$}")?,
                _ => write!(f, "  {name:.*}...", ACTION_WIDTH - 3)?,
            }
            cells.iter().try_for_each(|cell| write!(f, "  {cell:>width$}"))?;
            writeln!(f)?;
        }
        writeln!(f, "  {}", self.conclusion)
    }
}
