//! Checks on a device's state, its log, or a command's output: now, at some time, or at all times.
//!
//! These are sampled, so a state that comes and goes between two readings is missed. A reading that
//! could not be taken is never evidence, and nor is the lack of something that may be misspelt.

use std::time::Duration;

use super::command::{COMMAND, arguments_of, output_value};
use super::listen::{STIMULUS, require_stimulus};
use super::{Effect, Kind};
use crate::data::{Key, Pattern, Quantity, Shape, Unit, Value, pattern};
use crate::format::states::Keys;
use crate::format::topology::NodeId;
use crate::run::{Claim, Origin, Outcome, Run, Stop, ending};

/// How long after a deadline a reading may begin, on a busy machine, and still count.
const LATENESS: Duration = Duration::from_secs(2);
const COMMAND_LIMIT: Duration = Duration::from_secs(30);

macro_rules! keys {
    ($($more:expr),*) => {
        Shape::Record(&[
            Key::optional("state", Shape::Text, "A neutral state that the node's driver reads"),
            Key::optional("command", COMMAND, "A command, which must succeed; its output is text or JSON"),
            Key::optional("log", Shape::Regex, "A line of the node's logs"),
            Key::optional("node", Shape::Node, "Whose; by default the DUT's"),
            Key::optional("match", Shape::Pattern, "What the state, the output or the list of lines must hold"),
            Key::optional("as", Shape::Binding, "A name for the last reading"),
            $($more),*
        ])
    };
}

const EVERY: Key = Key::optional("every", Shape::Duration, "The time between readings; 200ms by default");
const DURING: Key = Key::required("during", Shape::Duration, "How long");

pub(super) static EXPECT: Kind = Kind {
    key: "expect",
    about: "Fails unless something holds now",
    shape: keys!(),
    effect: Effect::Check,
    run: |run, arguments| eventually(run, arguments, Duration::ZERO),
};

pub(super) static EVENTUALLY: Kind = Kind {
    key: "eventually",
    about: "Fails unless something holds at some time within a limit",
    shape: keys!(
        Key::required("within", Shape::Duration, "The time allowed"),
        EVERY,
        Key::optional("record", Shape::Binding, "Records the time since the last action as this measurement")
    ),
    effect: Effect::Check,
    run: |run, arguments| eventually(run, arguments, arguments["within"].duration()?),
};

pub(super) static ALWAYS: Kind = Kind {
    key: "always",
    about: "Fails unless something holds at every reading during a time",
    shape: keys!(DURING, EVERY),
    effect: Effect::Check,
    run: |run, arguments| throughout(run, arguments, true),
};

pub(super) static NEVER: Kind = Kind {
    key: "never",
    about: "Fails if something holds at any reading during a time",
    shape: keys!(DURING, EVERY, STIMULUS),
    effect: Effect::NegativeCheck,
    run: |run, arguments| {
        throughout(run, arguments, false)?;
        require_stimulus(run, arguments)
    },
};

enum Source {
    State(Value),
    Command(Vec<String>),
    Log(regex_lite::Regex),
}

struct Probe<'a> {
    node: NodeId,
    source: Source,
    origin: Origin,
    pattern: Option<Pattern>,
    /// What the pattern reads, if the source is a declared state.
    keys: Option<Keys<'a>>,
    /// Whether the check holds by a match.
    wanted: bool,
    period: Duration,
    arguments: &'a Value,
    /// What is read, in words.
    subject: String,
}

/// Whether it holds, and what was seen; or why nothing was.
type Reading = Result<(bool, Value), String>;

impl<'a> Probe<'a> {
    fn new<'r: 'a>(run: &Run<'r>, arguments: &'a Value, wanted: bool) -> Outcome<Probe<'a>> {
        let node = run.topology().node_or_dut(arguments)?;
        let (source, subject) = match ["state", "command", "log"].map(|key| arguments.get(key)) {
            [Some(name), None, None] if arguments.get("match").is_some() => {
                (Source::State(name.clone()), name.to_string())
            }
            [None, Some(command), None] => {
                let command = arguments_of(command)?;
                (Source::Command(command.clone()), format!("`{}`", command.join(" ")))
            }
            [None, None, Some(line)] => (Source::Log(pattern::regex(line)?), format!("a log line `{line}`")),
            _ => return Err(arguments.error("give one of `state` with `match`, `command` or `log`").into()),
        };
        let matching =
            arguments.get("match").map(|pattern| format!(" matching {pattern}")).unwrap_or_default();
        let declared = run.instance.vocabulary().state(&arguments["state"]);
        Ok(Probe {
            node,
            source,
            origin: (node, subject.clone()),
            keys: declared.map(|state| Keys::of(state, &arguments["match"])).transpose()?,
            wanted,
            pattern: arguments.get("match").map(Pattern::new).transpose()?,
            period: arguments.get("every").map_or(Ok(Duration::from_millis(200)), Value::duration)?,
            arguments,
            subject: format!("{subject}{matching} on {}", run.topology().nodes[node].name),
        })
    }

    fn read(&self, run: &mut Run) -> Outcome<Reading> {
        run.wait_until(run.now())?;
        let live = run.live()?;
        // Why the reading cannot bear the check out, and whether it needs a control to.
        let (mut flaw, mut needs_control) = (None, self.keys.as_ref().is_none_or(Keys::has_free_text));
        let (plainly, value) = match &self.source {
            Source::State(name) => match live.state(self.node, name)? {
                Ok(state) => {
                    flaw = self.keys.as_ref().and_then(|keys| keys.flaw(&state));
                    (true, state)
                }
                Err(why) => return Ok(Err(why)),
            },
            Source::Command(command) => {
                let output = live.command(self.node, command, COMMAND_LIMIT, true)?;
                let answered = matches!(output.exit, wireproof_lab::Exit::Code(_)) && self.pattern.is_none();
                if output.truncated || !(output.exit.success() || answered) {
                    let said = String::from_utf8_lossy(&output.stderr);
                    let how = if output.truncated { "wrote too much".into() } else { ending(output.exit) };
                    return Ok(Err(format!("it {how}: {}", said.trim())));
                }
                // A silent status of 1 is how `test` and `grep` say no. Any other may be a mistake in the command.
                let says_no = matches!(output.exit, wireproof_lab::Exit::Code(1))
                    && output.stdout.is_empty()
                    && output.stderr.is_empty();
                needs_control = !says_no;
                (output.exit.success(), output_value(&output.stdout))
            }
            Source::Log(line) => {
                let Some(log) = live.log(self.node) else { return Ok(Err("the node keeps no log".into())) };
                flaw = log.trim().is_empty().then(|| "the node's logs are empty".to_owned());
                needs_control = false;
                let lines: Vec<Value> =
                    log.lines().filter(|one| line.is_match(one)).map(Value::new).collect();
                (!lines.is_empty(), Value::list(lines))
            }
        };
        run.bind(&self.arguments["as"], value.clone());
        let holds = self.pattern.as_ref().map_or(plainly, |pattern| pattern.accepts(&value));
        if needs_control && plainly {
            run.controls.saw(&self.origin, &value);
        }
        if needs_control && holds == self.wanted {
            run.controls.claim(Claim {
                origin: self.origin.clone(),
                pattern: self.undeclared(),
                matched: holds,
                subject: self.subject.clone(),
            });
        }
        Ok(flaw.filter(|_| holds == self.wanted).map_or(Ok((holds, value)), Err))
    }

    /// The part of the pattern that no declaration vouches for.
    fn undeclared(&self) -> Option<Pattern> {
        let pattern = self.pattern.as_ref()?;
        Some(pattern.without(&|path| self.keys.as_ref().is_some_and(|keys| keys.vouches_for(path))))
    }

    fn unreadable(&self, why: &str) -> Stop {
        Stop::Inconclusive(format!("cannot tell whether there is {}: {why}", self.subject))
    }
}

fn eventually(run: &mut Run, arguments: &Value, limit: Duration) -> Outcome {
    let probe = Probe::new(run, arguments, true)?;
    let deadline = run.now() + limit;
    loop {
        let (last, late) = (run.now() >= deadline, run.now() > deadline + LATENESS);
        match probe.read(run)? {
            Ok((true, _)) if late => {
                return Err(probe.unreadable("it was first seen well after the time allowed"));
            }
            Ok((true, _)) => break,
            Ok((false, seen)) if last => {
                let when =
                    arguments.get("within").map(|limit| format!(" within {limit}")).unwrap_or_default();
                return Err(
                    run.failure(format!("expected {}{when}, but saw {}", probe.subject, brief(&seen)), None)
                );
            }
            Err(why) if last => return Err(probe.unreadable(&why)),
            _ => run.wait_until(deadline.min(run.now() + probe.period))?,
        }
    }
    run.note(format!("saw {}", probe.subject));
    if let Some(name) = arguments.get("record") {
        let millis = run.now().saturating_sub(run.last_action()).as_millis();
        run.record(name.text(), Quantity::new(millis as f64 / 1e3, Unit::Time), &[], None);
    }
    Ok(())
}

fn throughout(run: &mut Run, arguments: &Value, wanted: bool) -> Outcome {
    let probe = Probe::new(run, arguments, wanted)?;
    let (start, during) = (run.now(), &arguments["during"]);
    let end = start + during.duration()?;
    let word = if wanted { "always" } else { "never" };
    loop {
        let last = run.now() >= end;
        let (holds, seen) = probe.read(run)?.map_err(|why| probe.unreadable(&why))?;
        if holds != wanted {
            let after = (run.now() - start).as_secs_f64();
            let message = format!(
                "expected {word} {} during {during}, but after {after:.1} s saw {}",
                probe.subject,
                brief(&seen)
            );
            return Err(run.failure(message, None));
        }
        if last {
            run.note(format!("{word} saw {} during {during}", probe.subject));
            return Ok(());
        }
        run.wait_until(end.min(run.now() + probe.period))?;
    }
}

fn brief(value: &Value) -> String {
    let text = value.to_string();
    if text.len() <= 400 { text } else { format!("{}...", &text[..text.floor_char_boundary(400)]) }
}
