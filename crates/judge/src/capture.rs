//! Frames of one link, held against a specification for every subject on it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use wireproof_base::{Diagnostic, Diagnostics, Finding, Level, Verdict};
use wireproof_wire::capture::{Direction, Frame, Link, Reader, Recording, Reorder};
use wireproof_wire::{FieldId, LayerId, Mac, Packet};

use crate::binding::Rule;
use crate::outcome::Doubts;
use crate::{Coverage, Error, Event, Mark, Monitor, Outcome, Settings, Specification, Start, Subject};

const MAX_SUBJECTS: usize = 4096;
/// How many frames before a subject's first are kept to explain it, when it is followed from boot.
const BACKLOG: usize = 64;
/// How far frames may be out of order, in nanoseconds.
const DISORDER: u64 = 1_000_000_000;
/// How long before the first frame a subject may have booted, if nothing says when.
const BOOT_LEAD: u64 = 600_000_000_000;

/// A frame that matters to some subject.
#[derive(Clone)]
struct Held {
    number: u64,
    source: Mac,
    /// Zero for none. Each VLAN is a link of its own.
    vlan: u16,
    direction: Option<Direction>,
    link: Link,
    bytes: Arc<[u8]>,
    length: usize,
}

enum Item {
    Frame(Held),
    Mark(Mark),
}

/// Fed the frames of a capture, roughly in order of time. An `Err` is a fault of the model.
pub struct Judge<'s> {
    specification: &'s Specification,
    settings: Settings,
    /// `eth.src`, `eth.dst` and `vlan.id`.
    fields: [FieldId; 3],
    /// The layers of which the model reads a field.
    read_layers: BTreeSet<LayerId>,
    capturer: Mac,
    queue: Reorder<Item>,
    /// By VLAN and address, each with the number of its outputs.
    monitors: BTreeMap<(u16, Mac), (Monitor<'s>, u64)>,
    backlog: VecDeque<(u64, Held)>,
    /// When the subject was last started, and whether it has been stopped since.
    started: Option<u64>,
    stopped: bool,
    /// The time of the last item that was judged, and of the last frame of any kind.
    judged: u64,
    end: u64,
    doubts: Doubts,
}

impl<'s> Judge<'s> {
    pub fn new(specification: &'s Specification, settings: &Settings) -> Judge<'s> {
        let field = |name| specification.layouts().resolve(name).expect("Ethernet and VLAN are built in");
        let binding = specification.binding();
        let read =
            |&field: &FieldId| binding.outputs.iter().chain(&binding.inputs).any(|rule| rule.reads(field));
        Judge {
            specification,
            settings: settings.clone(),
            fields: ["eth.src", "eth.dst", "vlan.id"].map(field),
            read_layers: specification.layouts().all_fields().filter(read).map(|field| field.layer).collect(),
            capturer: Mac::default(),
            queue: Reorder::new(DISORDER),
            monitors: BTreeMap::new(),
            backlog: VecDeque::new(),
            started: None,
            stopped: false,
            judged: 0,
            end: 0,
            doubts: Doubts::default(),
        }
    }

    /// A cooked header does not say to whom a unicast frame came. It is taken to be the station that captured
    /// it, which is the one whose frames go out.
    fn address(&mut self, frame: &Frame<'_>) -> Option<Vec<u8>> {
        let (destination, rest) =
            frame.bytes.split_first_chunk::<6>().filter(|_| frame.link == Link::Cooked)?;
        if frame.direction == Some(Direction::Out) {
            self.capturer = Mac(*rest.first_chunk()?);
        }
        (*destination == [0; 6]).then(|| [&self.capturer.0, rest].concat())
    }

    pub fn frame(&mut self, frame: &Frame<'_>) -> Result<(), Diagnostic> {
        self.end = self.end.max(frame.time.unwrap_or(0));
        if let Link::Other(_) = frame.link {
            self.doubts.add("some frames are neither Ethernet nor Linux cooked, and were not read");
            return Ok(());
        }
        let layouts = self.specification.layouts();
        let addressed = self.address(frame);
        let frame = &Frame { bytes: addressed.as_deref().unwrap_or(frame.bytes), ..*frame };
        let packet = layouts.dissect_part(frame.bytes, frame.length);
        let Some(source) = packet.read(self.fields[0]).map(|bits| Mac::from_bits(bits as u64)) else {
            self.doubts.add("some frames are too short to hold an Ethernet header");
            return Ok(());
        };
        let binding = self.specification.binding();
        let passes = |rules: &[Rule], subject| rules.iter().any(|rule| rule.filter.holds(&packet, subject));
        let destination = || Mac::from_bits(packet.read(self.fields[1]).unwrap_or_default() as u64);
        let matters = (self.settings.subject.is_none_or(|subject| subject == source)
            && passes(&binding.outputs, source))
            || passes(&binding.inputs, self.settings.subject.unwrap_or_else(destination));
        if packet
            .cut_layer()
            .is_some_and(|cut| self.read_layers.iter().any(|&read| layouts.leads_to(cut, read)))
        {
            self.doubts.add_blinding("the snap length cut off fields that the model reads");
        }
        if !matters {
            return Ok(());
        }
        let Some(time) = frame.time else {
            self.doubts.add_blinding("some frames have no timestamp, and were not judged");
            return Ok(());
        };
        let vlan = packet.read(self.fields[2]).unwrap_or_default() as u16;
        let Frame { number, direction, link, length, .. } = *frame;
        self.queue.push(
            time,
            Item::Frame(Held { number, source, vlan, direction, link, bytes: frame.bytes.into(), length }),
        );
        while let Some((time, item)) = self.queue.pop_ready() {
            self.item(time, item)?;
        }
        Ok(())
    }

    /// Says what was done to the subject, in order among the frames.
    pub fn mark(&mut self, time: u64, mark: Mark) {
        self.queue.push(time, Item::Mark(mark));
    }

    fn item(&mut self, time: u64, item: Item) -> Result<(), Diagnostic> {
        if u128::from(self.judged.saturating_sub(time)) > self.settings.slack.as_nanos() {
            self.doubts.add_blinding(
                "timestamps go back by more than can be put right; `reordercap` sorts a capture",
            );
        }
        self.judged = self.judged.max(time);
        let frame = match item {
            Item::Frame(frame) => frame,
            Item::Mark(mark) => {
                if mark == Mark::Start {
                    (self.started, self.stopped) = (Some(time), false);
                    self.backlog.clear();
                }
                self.stopped |= mark == Mark::Stop;
                return self.monitors.values_mut().try_for_each(|(monitor, _)| monitor.mark(time, mark));
            }
        };
        if self.stopped {
            return Ok(());
        }
        let specification = self.specification;
        let packet = specification.layouts().dissect_part(&frame.bytes, frame.length);
        let may_be_sent = self.settings.sent.zip(frame.direction).is_none_or(|(sent, seen)| sent == seen);
        let sender = Some(frame.source)
            .filter(|&source| may_be_sent && self.settings.subject.is_none_or(|only| only == source));
        if let Some(sender) = sender
            && let Some(event) = event(specification, true, sender, time, &frame, &packet, &mut self.doubts)
            && self.follow(&frame, time)?
            && let Some((monitor, count)) = self.monitors.get_mut(&(frame.vlan, sender))
        {
            *count += 1;
            monitor.output(&event)?;
        }
        let link = (frame.vlan, Mac::default())..=(frame.vlan, Mac::BROADCAST);
        for (&(_, mac), (monitor, _)) in
            self.monitors.range_mut(link).filter(|((_, mac), _)| Some(*mac) != sender)
        {
            event(specification, false, mac, time, &frame, &packet, &mut self.doubts)
                .map_or(Ok(()), |event| monitor.input(event))?;
        }
        if self.settings.from_boot {
            self.backlog.drain(..self.backlog.len().saturating_sub(BACKLOG - 1));
            self.backlog.push_back((time, frame));
        }
        Ok(())
    }

    /// Makes sure that the sender of a frame has a monitor, and says whether there was room for it.
    fn follow(&mut self, frame: &Held, time: u64) -> Result<bool, Diagnostic> {
        let (specification, key) = (self.specification, (frame.vlan, frame.source));
        if self.monitors.contains_key(&key) {
            return Ok(true);
        }
        if self.monitors.len() == MAX_SUBJECTS {
            self.doubts
                .add(&format!("only the first {MAX_SUBJECTS} stations were judged; name one with --subject"));
            return Ok(false);
        }
        let booted = self.started.unwrap_or(time.saturating_sub(BOOT_LEAD));
        let (start, since) =
            if self.settings.from_boot { (Start::Boot, booted) } else { (Start::Anywhere, time) };
        let mut monitor = Monitor::new(specification, start, since, self.settings.slack)?;
        for (time, earlier) in
            self.backlog.iter().filter(|(time, earlier)| earlier.vlan == key.0 && *time >= since)
        {
            let packet = specification.layouts().dissect_part(&earlier.bytes, earlier.length);
            event(specification, false, key.1, *time, earlier, &packet, &mut self.doubts)
                .map_or(Ok(()), |event| monitor.input(event))?;
        }
        self.monitors.insert(key, (monitor, 0));
        Ok(true)
    }

    /// Judges the silence up to the end of the capture, and gives the verdict. `file` is its name in findings.
    pub fn finish(mut self, recording: &Recording, file: &str) -> Result<Outcome, Diagnostic> {
        while let Some((time, item)) = self.queue.pop() {
            self.item(time, item)?;
        }
        let end = recording.end().filter(|_| !recording.cut_off).unwrap_or(0).max(self.end);
        let (mut findings, mut subjects, mut coverage) =
            (Vec::new(), Vec::new(), Coverage::none(self.specification));
        let note = |message: String| Finding {
            level: Level::Note,
            reference: "capture".to_owned(),
            message,
            file: None,
            frame: None,
        };
        let several = self.monitors.len() > 1;
        for (&(_, mac), (monitor, frames)) in &mut self.monitors {
            monitor.advance(end)?;
            let whose = if several { format!("{mac}: ") } else { String::new() };
            let own = monitor.findings();
            let unlisted = monitor.breach_count() - own.len() as u64;
            findings.extend(
                own.into_iter()
                    .map(|finding| Finding { message: format!("{whose}{}", finding.message), ..finding }),
            );
            findings.extend(
                (unlisted > 0).then(|| note(format!("{whose}{unlisted} more findings are not listed"))),
            );
            self.doubts.reasons.extend(monitor.doubts().iter().map(|doubt| format!("{whose}{doubt}")));
            coverage.merge(&monitor.coverage());
            subjects.push(Subject { mac, frames: *frames });
        }
        if recording.cut_off {
            findings.push(note(format!(
                "the file is cut off after frame {}; the rest was judged",
                recording.frames
            )));
        }
        if subjects.is_empty() {
            let who =
                self.settings.subject.map_or("no station".to_owned(), |mac| format!("no frame from {mac}"));
            self.doubts.add(&format!("nothing to judge: {who} does anything that the model describes"));
        }
        if recording.dropped() > 0 {
            self.doubts.add_blinding(&format!(
                "the capture dropped {} frames, which may explain or hide findings",
                recording.dropped()
            ));
        }
        findings.iter_mut().for_each(|finding| finding.file = Some(file.to_owned()));
        findings.sort_by_key(|finding| (finding.frame.unwrap_or(u64::MAX), std::cmp::Reverse(finding.level)));
        let verdict = match findings.iter().any(|finding| finding.level == Level::Must) {
            true if !self.doubts.blind => Verdict::Fail,
            _ if self.doubts.reasons.is_empty() => Verdict::Pass,
            _ => Verdict::Inconclusive,
        };
        Ok(Outcome {
            verdict,
            findings,
            doubts: self.doubts.reasons.into_iter().collect(),
            coverage,
            subjects,
            frames: recording.frames,
        })
    }
}

/// What a frame is to one subject, as an output or as an input.
fn event(
    specification: &Specification,
    is_output: bool,
    subject: Mac,
    time: u64,
    frame: &Held,
    packet: &Packet<'_>,
    doubts: &mut Doubts,
) -> Option<Event> {
    let binding = specification.binding();
    let rules = if is_output { &binding.outputs } else { &binding.inputs };
    let rule = rules.iter().find(|rule| rule.filter.holds(packet, subject))?;
    if is_output
        && (frame.link, frame.direction) == (Link::Cooked, Some(Direction::Out))
        && specification.layouts().resolve("eth.dst").is_ok_and(|destination| rule.reads(destination))
    {
        doubts.add(
            "a Linux cooked capture does not say where the subject's frames went; capture on one interface",
        );
    }
    let actions = rule.actions(packet, subject);
    if actions.is_empty() {
        let place = specification.model().sources.place(rule.span);
        doubts.add_blinding(&format!(
            "the rule at {place} takes frames that lack its fields, or hold values outside its types"
        ));
        return None;
    }
    Some(Event { time, actions, frame: Some(frame.number), bytes: frame.bytes.clone() })
}

/// Judges a whole capture. `marks` are in order of time; if a start is among them, nothing before it is judged.
pub fn judge_capture(
    specification: &Specification,
    settings: &Settings,
    mut reader: Reader,
    marks: &[(u64, Mark)],
) -> Result<Outcome, Error> {
    let fault = |fault| {
        Error::Model(Diagnostics { sources: specification.model().sources.clone(), list: vec![fault] })
    };
    let mut judge = Judge::new(specification, settings);
    judge.stopped = marks
        .iter()
        .find(|(_, mark)| matches!(mark, Mark::Start | Mark::Stop))
        .is_some_and(|first| first.1 == Mark::Start);
    let mut marks = marks.iter().peekable();
    let mut complete = true;
    while let Some(frame) = reader.next_frame().map_err(Error::Capture)? {
        while let Some(&(time, mark)) = marks.next_if(|(time, _)| Some(*time) <= frame.time) {
            judge.mark(time, mark);
        }
        judge.frame(&frame).map_err(fault)?;
        if settings.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            judge.doubts.add(&format!("the time limit was reached at frame {}", frame.number));
            complete = false;
            break;
        }
    }
    marks.filter(|_| complete).for_each(|&(time, mark)| judge.mark(time, mark));
    judge.finish(reader.recording(), reader.name()).map_err(fault)
}
