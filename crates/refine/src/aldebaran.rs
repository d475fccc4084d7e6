//! Labelled transition systems in the Aldebaran format (`.aut`) of CADP and mCRL2.
//!
//! `tau` and `i` are hidden. As in input/output conformance testing, a label that starts or ends with `?`
//! is an input, any other is an output with or without its `!`, and a `delta` loop marks a quiescent state.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use wireproof_base::{Diagnostic, Diagnostics, Sources, Span, text};

use crate::label::{HIDDEN, Label, LabelId, Labels, QUIET};
use crate::limits::{Budget, Result, Semantics, Stop};
use crate::system::{OVERFLOW, State, Step, Transitions};

/// An explicit system. It starts in state 0, and holds only the states that some transition names.
#[derive(Clone, Default)]
pub struct Graph {
    /// Where each state's steps start, and where the last one's end.
    starts: Vec<usize>,
    steps: Vec<Step>,
    labels: Labels,
}

/// Labels are compared as text without its spaces.
fn number(labels: &mut Labels, text: &str, input: bool) -> LabelId {
    let name = text.split_whitespace().collect();
    labels.number(Label { name, arguments: Vec::new(), input }, || text.to_owned())
}

fn read_label(labels: &mut Labels, text: &str) -> LabelId {
    let text = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).trim();
    let marked = |mark| text.strip_prefix(mark).or(text.strip_suffix(mark));
    match (text, marked('?')) {
        ("tau" | "i", _) => HIDDEN,
        ("delta", _) => QUIET,
        (_, Some(input)) => number(labels, input, true),
        _ => number(labels, marked('!').unwrap_or(text), false),
    }
}

/// The three fields of `(first, middle, last)`. The middle one may hold commas.
fn fields(text: &str) -> Option<(u64, &str, u64)> {
    let (first, rest) = text.trim().strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
    let (middle, last) = rest.rsplit_once(',')?;
    Some((first.trim().parse().ok()?, middle.trim(), last.trim().parse().ok()?))
}

impl Graph {
    pub fn read(path: &Path) -> std::result::Result<Graph, Diagnostics> {
        let text = text::read(path).map_err(|cause| Diagnostics {
            list: vec![Diagnostic::error(None, cause.to_string())],
            ..Diagnostics::default()
        })?;
        Graph::parse(&path.display().to_string(), &text)
    }

    pub fn parse(name: &str, text: &str) -> std::result::Result<Graph, Diagnostics> {
        let error = |line: &str, message: String| {
            let (mut sources, start) = (Sources::default(), line.as_ptr().addr() - text.as_ptr().addr());
            let span = Span::new(sources.add(name, text), start..start + line.len());
            Diagnostics { sources, list: vec![Diagnostic::error(span, message)] }
        };
        let lines = text.split(['\n', '\r']).map(str::trim);
        let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '%']));
        let header = lines.next().unwrap_or(text);
        let sizes = header.split_at_checked(3).filter(|(word, _)| word.eq_ignore_ascii_case("des"));
        let sizes = sizes.and_then(|(_, rest)| fields(rest));
        let sizes =
            sizes.and_then(|(first, count, states)| Some((first, count.parse::<usize>().ok()?, states)));
        let Some((first, count, states)) = sizes.filter(|(first, _, states)| first < states) else {
            return Err(error(
                header,
                "expected `des (first state, transitions, states)`, with states from 0".to_owned(),
            ));
        };
        let (mut labels, mut numbers, mut edges) =
            (Labels::default(), HashMap::from([(first, 0)]), Vec::new());
        let mut known = HashMap::new();
        for line in lines {
            let (source, label, target) = fields(line)
                .filter(|(_, label, _)| !label.is_empty())
                .ok_or_else(|| error(line, "expected a transition, `(from, \"label\", to)`".to_owned()))?;
            let label = *known.entry(label).or_insert_with(|| read_label(&mut labels, label));
            if source.max(target) >= states {
                return Err(error(line, format!("the header allows the states 0 to {}", states - 1)));
            }
            if label == QUIET && source != target {
                return Err(error(
                    line,
                    "`delta` marks a quiescent state, so it leads back to that state".to_owned(),
                ));
            }
            let [source, target] = [source, target].map(|state| {
                let next = numbers.len() as State;
                *numbers.entry(state).or_insert(next)
            });
            edges.push((source, Step { label, target }));
        }
        if edges.len() != count {
            return Err(error(
                header,
                format!("this announces {count} transitions, and the file has {}", edges.len()),
            ));
        }
        edges.sort_by_key(|edge| edge.0);
        let (mut graph, mut rest) = (Graph { starts: vec![0], steps: Vec::new(), labels }, &edges[..]);
        for state in 0..numbers.len() as State {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|edge| edge.0 == state));
            graph.steps.extend(own.iter().map(|edge| edge.1));
            if own.iter().all(|edge| graph.labels.get(edge.1.label).input) {
                graph.steps.push(Step { label: QUIET, target: state });
            }
            graph.starts.push(graph.steps.len());
        }
        Ok(graph)
    }

    /// Every reachable state and step of a system.
    pub(crate) fn unroll(mut system: impl Transitions, budget: &Budget) -> Result<Graph> {
        let (mut graph, mut labels) = (Graph { starts: vec![0], ..Graph::default() }, Labels::default());
        let mut states = system.initial()?;
        // The format has one start, so several become the hidden steps of one more state.
        let extra = State::from(states.len() > 1);
        let mut numbers: HashMap<State, State> = states.iter().copied().zip(extra..).collect();
        if extra == 1 {
            graph.steps.extend((1..=states.len() as State).map(|target| Step { label: HIDDEN, target }));
            graph.starts.push(graph.steps.len());
        }
        let mut renamed = HashMap::from([(HIDDEN, HIDDEN), (QUIET, QUIET)]);
        while let Some(&state) = states.get(graph.starts.len() - 1 - extra as usize) {
            if graph.starts.len() % 1024 == 1 {
                budget.check(system.bytes() + 24 * states.len() + 4 * size_of_val(&graph.steps[..]))?;
            }
            for index in system.steps(state, &mut labels)? {
                let Step { label, target } = system.list()[index];
                if target == OVERFLOW {
                    return Err(system.overflow());
                }
                let (text, input) = (labels.text(label), labels.get(label).input);
                let label = *renamed.entry(label).or_insert_with(|| number(&mut graph.labels, text, input));
                let target = *numbers.entry(target).or_insert_with(|| {
                    states.push(target);
                    states.len() as State - 1 + extra
                });
                graph.steps.push(Step { label, target });
            }
            graph.starts.push(graph.steps.len());
        }
        Ok(graph)
    }

    /// The text of the file. With quiescence it has `delta` loops, so that weak trace inclusion in another
    /// tool decides the same question.
    pub fn write(&self, semantics: Semantics) -> String {
        let (mut body, mut count) = (String::new(), 0);
        for (state, ends) in self.starts.windows(2).enumerate() {
            for step in &self.steps[ends[0]..ends[1]] {
                let (mark, label) = match step.label {
                    HIDDEN => ("", "tau"),
                    QUIET if semantics == Semantics::Traces => continue,
                    QUIET => ("", "delta"),
                    label => (if self.labels.get(label).input { "?" } else { "!" }, self.labels.text(label)),
                };
                let _ = writeln!(body, "({state},\"{mark}{label}\",{})", step.target);
                count += 1;
            }
        }
        format!("des (0,{count},{})\n{body}", self.count())
    }

    /// Numbers its labels as `labels` does.
    pub(crate) fn adopt(&mut self, labels: &mut Labels) {
        let mut renamed = HashMap::from([(HIDDEN, HIDDEN), (QUIET, QUIET)]);
        for step in &mut self.steps {
            let (label, text) = (self.labels.get(step.label), self.labels.text(step.label));
            step.label = *renamed
                .entry(step.label)
                .or_insert_with(|| labels.number(label.clone(), || text.to_owned()));
        }
        self.labels = labels.clone();
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    fn range(&self, state: State) -> Range<usize> {
        self.starts[state as usize]..self.starts[state as usize + 1]
    }

    /// Whether the system has this trace, found by the definition alone.
    pub(crate) fn has_trace(&self, trace: &[LabelId]) -> bool {
        let (mut seen, mut pending) = (std::collections::HashSet::new(), vec![(0, 0)]);
        while let Some((state, done)) = pending.pop() {
            let Some(&next) = trace.get(done) else { return true };
            if seen.insert((state, done)) {
                let steps =
                    self.steps[self.range(state)].iter().filter(|step| [HIDDEN, next].contains(&step.label));
                pending.extend(steps.map(|step| (step.target, done + usize::from(step.label == next))));
            }
        }
        false
    }
}

impl Transitions for &Graph {
    fn initial(&mut self) -> Result<Vec<State>> {
        Ok(vec![0])
    }

    fn steps(&mut self, state: State, _: &mut Labels) -> Result<Range<usize>> {
        Ok(self.range(state))
    }

    fn list(&self) -> &[Step] {
        &self.steps
    }

    fn receive(&mut self, state: State, label: LabelId, _: &mut Labels, into: &mut Vec<State>) -> Result<()> {
        into.extend(
            self.steps[self.range(state)].iter().filter(|step| step.label == label).map(|step| step.target),
        );
        Ok(())
    }

    fn overflow(&self) -> Box<Stop> {
        unreachable!("an explicit system has no queues")
    }

    fn values(&mut self, _: State) -> Vec<i32> {
        Vec::new()
    }

    fn count(&self) -> usize {
        Graph::count(self)
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.steps[..]) + size_of_val(&self.starts[..])
    }
}
