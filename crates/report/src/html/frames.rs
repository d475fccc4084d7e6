//! The frames of a chart: those around the findings, or else the first and the last.
//!
//! The captures are merged by time as streams, so memory does not grow with their size.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::io;
use std::path::PathBuf;

use wireproof_base::Finding;
use wireproof_wire::Layouts;
use wireproof_wire::capture::{Direction, Link, Reader};

use super::chart::{Chart, Row};

/// Captures with no more frames than this are shown whole.
const WHOLE: usize = 40;
/// The frames shown at each end where none is marked.
const ENDS: usize = 12;
/// The frames shown before and after a marked one.
const BEFORE: usize = 8;
const AFTER: usize = 3;
const MAX_MARKED: usize = 10;
/// The characters shown of one field.
const MAX_VALUE: usize = 160;
/// How a field ends that says too little for a frame's one line.
const BLANK_ADDRESS: &str = "=00:00:00:00:00:00";

pub(super) struct Source<'a> {
    /// As findings name it.
    pub name: &'a str,
    pub path: PathBuf,
    /// As the chart names it.
    pub label: String,
    /// Another capture has the same frames, so this one adds only those that are marked.
    pub only_marked: bool,
}

#[derive(Clone, Default)]
pub(super) struct Seen {
    /// An index into the sources.
    pub source: usize,
    pub outgoing: bool,
    pub is_ethernet: bool,
    pub bytes: Vec<u8>,
    length: usize,
    number: u64,
    time: u64,
}

/// Fills in `chart`. `ends` gives the lanes that a frame goes from and to.
pub(super) fn draw(
    mut chart: Chart,
    sources: &[Source],
    findings: &[Finding],
    layouts: &Layouts,
    mut ends: impl FnMut(&mut Chart, &Seen) -> (Option<usize>, Option<usize>),
) -> io::Result<Option<Chart>> {
    let mut marks: BTreeMap<(usize, u64), Vec<Finding>> = BTreeMap::new();
    for finding in super::gravest_first(findings) {
        let source = sources.iter().position(|source| Some(source.name) == finding.file.as_deref());
        if let Some(place) = source.zip(finding.frame)
            && (marks.len() < MAX_MARKED || marks.contains_key(&place))
        {
            marks.entry(place).or_default().push(finding.clone());
        }
    }
    let Selection { kept, total, start } = select(sources, &marks)?;
    let mut next = 0;
    for (position, seen) in kept {
        let (from, to) = ends(&mut chart, &seen);
        let findings = marks.remove(&(seen.source, seen.number)).unwrap_or_default();
        let (text, fields) = describe(&seen, layouts, !findings.is_empty());
        chart.rows.push(Row {
            skipped: position - next,
            time: format!("{:.6}", (i128::from(seen.time) - i128::from(start)) as f64 / 1e9),
            from,
            to: to.into_iter().filter(|&to| Some(to) != from).collect(),
            text,
            source: format!("{} #{}", sources[seen.source].label, seen.number),
            marked: !findings.is_empty(),
            findings,
            fields,
            ..Row::default()
        });
        next = position + 1;
    }
    Ok((total > 0).then_some(Chart { clock: "Seconds", noun: "frames", skipped: total - next, ..chart }))
}

struct Selection {
    /// By their position among all frames.
    kept: BTreeMap<u64, Seen>,
    total: u64,
    /// The time of the first frame.
    start: u64,
}

fn select(sources: &[Source], marks: &BTreeMap<(usize, u64), Vec<Finding>>) -> io::Result<Selection> {
    let mut readers =
        sources.iter().map(|source| Reader::open(&source.path)).collect::<io::Result<Vec<_>>>()?;
    // Reads a source's next frame into `seen`, whose buffer is used again.
    let mut read = |source: usize, seen: &mut Seen| {
        while let Some(frame) = readers[source].next_frame()? {
            if !sources[source].only_marked || marks.contains_key(&(source, frame.number)) {
                frame.bytes.clone_into(&mut seen.bytes);
                (seen.source, seen.number, seen.length) = (source, frame.number, frame.length);
                seen.time = frame.time.unwrap_or_default();
                seen.outgoing = frame.direction == Some(Direction::Out);
                seen.is_ethernet = !matches!(frame.link, Link::Other(_));
                return io::Result::Ok(Some(Reverse((seen.time, source))));
            }
        }
        Ok(None)
    };
    let (mut heads, mut due) = (vec![Seen::default(); sources.len()], BinaryHeap::new());
    for (source, head) in heads.iter_mut().enumerate() {
        due.extend(read(source, head)?);
    }
    let start = due.peek().map_or(0, |Reverse((time, _))| *time);
    let (mut kept, mut recent, mut total) = (BTreeMap::new(), VecDeque::new(), 0);
    let mut keep_last = |count: usize, recent: &VecDeque<Seen>, total: u64| {
        kept.extend((0..total).rev().zip(recent.iter().rev().take(count).cloned()));
    };
    let mut wanted = if marks.is_empty() { ENDS } else { 0 };
    while let Some(Reverse((_, source))) = due.pop() {
        let spare = if recent.len() == WHOLE { recent.pop_front() } else { None };
        let seen = std::mem::replace(&mut heads[source], spare.unwrap_or_default());
        let marked = marks.contains_key(&(source, seen.number));
        recent.push_back(seen);
        total += 1;
        if marked || wanted > 0 {
            keep_last(if marked { BEFORE + 1 } else { 1 }, &recent, total);
            wanted = if marked { AFTER } else { wanted - 1 };
        }
        due.extend(read(source, &mut heads[source])?);
    }
    if total <= WHOLE as u64 {
        keep_last(WHOLE, &recent, total);
    } else if marks.is_empty() {
        keep_last(ENDS, &recent, total);
    }
    Ok(Selection { kept, total, start })
}

/// A frame in one line, and if wanted all its fields.
fn describe(seen: &Seen, layouts: &Layouts, in_full: bool) -> (String, Vec<(String, String)>) {
    if !seen.is_ethernet {
        return (format!("{} bytes that are not Ethernet", seen.length), Vec::new());
    }
    let packet = layouts.dissect_part(&seen.bytes, seen.length);
    let (summary, mut text, mut current) = (packet.summary(), Vec::new(), "");
    let words = summary.split(' ').filter(|word| !word.ends_with(BLANK_ADDRESS));
    // Each layer is named once, and Ethernet only if nothing follows it.
    for word in words.filter(|word| packet.layers().count() == 1 || !word.starts_with("eth.")) {
        match word.split_once('.').filter(|(layer, rest)| !layer.contains('=') && rest.contains('=')) {
            Some((layer, rest)) if layer == current => text.push(rest.to_owned()),
            Some((layer, rest)) => {
                current = layer;
                text.push(format!("{} {rest}", layer.to_uppercase()));
            }
            None => text.push(word.to_owned()),
        }
    }
    let fields = packet.decode().into_iter().filter(|_| in_full).map(|(id, value)| {
        let field = layouts.field(id);
        let mut shown = field.show(&value);
        if shown.len() > MAX_VALUE {
            shown.replace_range(shown.floor_char_boundary(MAX_VALUE).., "…");
        }
        (field.name.clone(), shown)
    });
    (text.join(" "), fields.filter(|(_, shown)| !shown.is_empty()).collect())
}
