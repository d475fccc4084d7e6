//! Commands from standard input. At a terminal a mistake is pointed out; in piped input it ends the run.

use std::io::{IsTerminal, Write};
use std::path::Path;

use wireproof_base::Verdict;
use wireproof_base::file::write_atomically;
use wireproof_report::{check as report, terminal};

use super::choices::Choice;
use super::session::{Outcome, Session, Stop};
use super::{MAX_STEPS, time};

const HELP: &str = "N [DELAY]    take step N, after this delay or as soon as it is possible
delay DELAY  let time pass
random [N]   take one or N steps at random
back [N]     take back the last one or N steps and delays
state        show the locations, variables and clocks
trace        show the run so far
save FILE    write the run so far, for --trace
quit";

/// Goes on from `before` until the input ends or says so.
pub fn converse(session: &mut Session, before: Outcome) -> Outcome {
    let at_terminal = std::io::stdin().is_terminal();
    let excuse = |session: &mut Session, stop: Stop| {
        if !at_terminal {
            return Err(stop);
        }
        terminal::aside(format_args!("{}: {}", stop.0, stop.1));
        session.recover();
        Ok(())
    };
    before.or_else(|stop| excuse(session, stop))?;
    let (mut lines, mut moved) = ((1..).zip(std::io::stdin().lines()), true);
    let mut choices = Vec::new();
    loop {
        if moved {
            choices = offer(session).or_else(|stop| excuse(session, stop).map(|()| Vec::new()))?;
        }
        if at_terminal {
            let _ = write!(std::io::stderr(), "step, or help> ");
        }
        let Some((number, line)) = lines.next() else { return Ok(()) };
        let line = line.map_err(|cause| Stop::error(format!("cannot read line {number}: {cause}")))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let command = command.to_lowercase();
        if ["quit", "q", "exit"].contains(&&*command) {
            return Ok(());
        }
        moved = obey(session, &choices, &command, rest.trim()).or_else(|Stop(verdict, why)| {
            let why = if at_terminal { why } else { format!("line {number}: {why}") };
            excuse(session, Stop(verdict, why)).map(|()| true)
        })?;
    }
}

fn offer(session: &Session) -> Outcome<Vec<Choice>> {
    let choices = session.choices()?;
    for (number, choice) in (1..).zip(&choices) {
        let step = report::step(&session.player.describe(&choice.step));
        let fault = choice.step.target.as_ref().err().map_or(String::new(), |fault| format!("; {fault}"));
        session.say(format_args!("{number:>4}  [{}] {step}{fault}", choice.when()));
    }
    if choices.is_empty() {
        session.say("      deadlock: no step is possible, now or later");
    }
    Ok(choices)
}

fn count(text: &str) -> Outcome<u32> {
    let count = if text.is_empty() { Some(1) } else { text.parse().ok() };
    count
        .filter(|&count| i64::from(count) <= MAX_STEPS)
        .ok_or_else(|| Stop::error(format!("`{text}` is not a number of steps up to {MAX_STEPS}")))
}

/// Says whether the state has changed.
fn obey(session: &mut Session, choices: &[Choice], command: &str, rest: &str) -> Outcome<bool> {
    let delay = || time::parse(rest).map_err(Stop::error);
    match command {
        _ if command.is_empty() || command.starts_with('#') => return Ok(false),
        "delay" | "d" if !rest.is_empty() => {
            if session.advance(delay()?, &[])?.is_none() {
                let allowed = session.patience()?;
                let why = if allowed.last == 0 {
                    "time stands still".to_owned()
                } else {
                    format!("it allows {allowed}")
                };
                return Err(Stop::error(format!("the model cannot wait {rest} here; {why}")));
            }
            session.show_state();
        }
        "random" | "r" => session.wander(count(rest)?)?,
        "back" | "b" => {
            session.back(count(rest)? as usize)?;
            session.show_state();
        }
        "delay" | "d" | "save" if rest.is_empty() => {
            return Err(Stop::error(format!("`{command}` needs something after it; see `help`")));
        }
        "state" | "s" | "trace" | "t" | "help" | "h" | "?" | "save" => {
            tell(session, command, rest)?;
            return Ok(false);
        }
        _ => {
            let number = command
                .parse::<usize>()
                .map_err(|_| Stop::error(format!("`{command}` is no command; see `help`")))?;
            let choice = choices.get(number.wrapping_sub(1));
            let choice = choice.ok_or_else(|| {
                Stop::error(format!("there is no step {number} among the {}", choices.len()))
            })?;
            let delay = match rest {
                "" => choice.windows[0].soonest(session.player.now),
                _ => {
                    Some(delay()?).filter(|&delay| choice.windows.iter().any(|window| window.contains(delay)))
                }
            };
            let taken = delay.map(|delay| session.advance(delay, &choice.step.parts)).transpose()?.flatten();
            taken.ok_or_else(|| {
                Stop::error(format!("step {number} is possible only with: {}", choice.when()))
            })?;
        }
    }
    Ok(true)
}

/// The commands that leave the run as it is.
fn tell(session: &Session, command: &str, rest: &str) -> Outcome {
    match command {
        "state" | "s" => {
            let state = session.player.snapshot();
            let lines = [state.locations, state.variables, state.clocks].map(|items| items.join(", "));
            let lines = Vec::from_iter(lines.into_iter().filter(|line| !line.is_empty()));
            session.say(format_args!("t={}  {}", time::show(session.player.now), lines.join("\n    ")));
        }
        "trace" | "t" => session.say(report::trace(&session.trace()).trim_end()),
        "save" => {
            let text = format!("{:#}\n", session.report(Verdict::Pass, &session.summary()));
            write_atomically(Path::new(rest), text.as_bytes())
                .map_err(|cause| Stop::error(format!("cannot write {rest}: {cause}")))?;
            session.say(format_args!("saved {rest}"));
        }
        _ => session.say(HELP),
    }
    Ok(())
}
