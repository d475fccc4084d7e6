//! One node of a lab, and the device that its driver runs there.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wireproof_lab::{self as lab, Command, Exit, Lab, Process};

use super::{Outcome, Stop};
use crate::data::{Value, pattern};
use crate::format::driver::{Driver, Renderer};

const READY_LIMIT: Duration = Duration::from_secs(30);
const COMMAND_LIMIT: Duration = Duration::from_secs(120);
const GRACE: Duration = Duration::from_secs(3);
/// How much of a command's output the transcript keeps.
const EXCERPT: usize = 4096;

pub(super) struct Device {
    pub name: String,
    pub node: lab::Node,
    pub driver: Option<Arc<Driver>>,
    /// The templates' view of the settings, while the device runs.
    running: Option<Renderer>,
    environment: Vec<(String, String)>,
    daemons: Vec<(String, Process)>,
    /// The output of the daemons that have been stopped, and the paths of the log files.
    past_logs: BTreeMap<String, Vec<u8>>,
    log_files: Vec<String>,
    bridged: bool,
    pub files: Vec<(String, String)>,
    pub transcript: String,
}

/// How a process ended, in words.
pub(crate) fn ending(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("exited with status {code}"),
        Exit::Signal(signal) => format!("was killed by signal {signal}"),
        Exit::TimedOut => "did not end in time".into(),
    }
}

fn last_lines(log: &[u8]) -> String {
    let text = String::from_utf8_lossy(&log[log.len().saturating_sub(600)..]);
    let lines: Vec<&str> = text.trim().lines().collect();
    if lines.is_empty() {
        String::new()
    } else {
        format!(": {}", lines[lines.len().saturating_sub(3)..].join(" / "))
    }
}

impl Device {
    pub fn new(name: String, node: lab::Node, driver: Option<Arc<Driver>>) -> Device {
        Device {
            name,
            node,
            driver,
            running: None,
            environment: Vec::new(),
            daemons: Vec::new(),
            past_logs: BTreeMap::new(),
            log_files: Vec::new(),
            bridged: false,
            files: Vec::new(),
            transcript: String::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    fn driver(&self) -> Outcome<Arc<Driver>> {
        self.driver.clone().ok_or_else(|| Stop::error(format!("{} has no driver", self.name)))
    }

    fn prepare(&self, arguments: &[String]) -> Command {
        let command = Command::new(&arguments[0]).args(&arguments[1..]);
        self.environment.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    fn explain(&self, cause: lab::Error) -> Stop {
        match (&cause, &self.driver) {
            (lab::Error::MissingProgram { program }, Some(driver))
                if driver.source.to_string().contains(&**program) =>
            {
                driver.missing(program).into()
            }
            _ => cause.into(),
        }
    }

    /// Runs a command to its end. One that only observes stays out of the transcript.
    pub fn command(
        &mut self,
        arguments: &[String],
        input: Option<&str>,
        limit: Duration,
        observing: bool,
    ) -> Outcome<lab::Output> {
        let mut command = self.prepare(arguments);
        if let Some(input) = input {
            command = command.stdin(input.as_bytes().to_vec());
        }
        let command = if observing { command.observing() } else { command };
        let output = self.node.run(&command, limit).map_err(|cause| self.explain(cause))?;
        if !observing {
            let excerpt =
                |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT)]).into_owned();
            let (stdout, stderr) = (excerpt(&output.stdout), excerpt(&output.stderr));
            let _ = writeln!(
                self.transcript,
                "$ {}\n{stdout}{stderr}[{}]",
                arguments.join(" "),
                ending(output.exit)
            );
        }
        Ok(output)
    }

    fn commands(&mut self, renderer: &Renderer, list: &Value) -> Outcome {
        for one in renderer.commands(list)? {
            let output = self.command(&one.arguments, one.input.as_deref(), COMMAND_LIMIT, false)?;
            if !output.exit.success() && !one.may_fail {
                let said = last_lines(&[output.stdout, output.stderr].concat());
                return Err(Stop::error(format!(
                    "on {}, `{}` {}{said}",
                    self.name,
                    one.arguments.join(" "),
                    ending(output.exit)
                )));
            }
        }
        Ok(())
    }

    /// Applies all of a driver that is not a program.
    fn apply(&mut self, renderer: &Renderer, source: &Value, interfaces: &[String]) -> Outcome {
        self.environment = renderer.pairs(&source["environment"])?;
        for (name, value) in renderer.pairs(&source["sysctls"])? {
            self.node.sysctl(&name, &value)?;
        }
        self.files.clear();
        for file in source["files"].entries() {
            let (path, text) =
                (renderer.text(&Value::new(&file.key).at(file.span))?, renderer.text(&file.value)?);
            let full = self.full_path(&path);
            if path.ends_with('/') {
                self.node.create_dir(&full)?;
            } else {
                self.node.write(&full, text.as_bytes())?;
                self.files.push((path, text));
            }
        }
        if source.get("cleanup").is_some() {
            let cleanup = renderer.commands(&source["cleanup"])?.into_iter();
            let cleanup =
                cleanup.map(|one| self.prepare(&one.arguments).stdin(one.input.unwrap_or_default()));
            self.node.run_if_abandoned(&cleanup.collect::<Vec<_>>())?;
        }
        self.log_files =
            source["logs"].items().iter().map(|path| renderer.text(path)).collect::<Result<_, _>>()?;
        if source.entries().iter().any(|entry| entry.key == "bridge") {
            let each = renderer.pairs(&source["bridge"]["port-options"])?;
            let port_options = interfaces.iter().flat_map(|port| {
                each.iter().map(|(name, value)| (port.clone(), name.clone(), value.clone()))
            });
            let bridge = lab::Bridge {
                name: "br0".into(),
                ports: interfaces.to_vec(),
                options: renderer.pairs(&source["bridge"]["options"])?,
                port_options: port_options.collect(),
                ..Default::default()
            };
            if std::mem::replace(&mut self.bridged, true) {
                self.node.configure_bridge(&bridge)?
            } else {
                self.node.add_bridge(&bridge)?
            }
        }
        Ok(())
    }

    fn full_path(&self, path: &str) -> String {
        if path.starts_with('/') { path.to_owned() } else { format!("{}/{path}", self.node.directory()) }
    }

    pub fn start(&mut self, lab: &Lab, renderer: Renderer, interfaces: &[String]) -> Outcome {
        let source = &self.driver()?.source;
        if self.is_running() {
            return Err(Stop::error(format!("{} has already been started", self.name)));
        }
        if self.bridged {
            self.node.set_link("br0", true)?;
        }
        self.apply(&renderer, source, interfaces)?;
        self.running = Some(renderer.clone());
        self.commands(&renderer, &source["prepare"])?;
        self.start_daemons(lab, &renderer, source)?;
        self.commands(&renderer, &source["configure"])
    }

    /// Starts the daemons that are wanted and not yet running.
    fn start_daemons(&mut self, lab: &Lab, renderer: &Renderer, source: &Value) -> Outcome {
        for daemon in source["daemons"].items() {
            let name = daemon["name"].text();
            if !renderer.wanted(daemon)? || self.daemons.iter().any(|(running, _)| running == name) {
                continue;
            }
            let arguments = renderer.arguments(&daemon["command"])?;
            let _ = writeln!(self.transcript, "$ {} &", arguments.join(" "));
            let process = self.node.spawn(&self.prepare(&arguments)).map_err(|cause| self.explain(cause))?;
            self.daemons.push((name.to_owned(), process.clone()));
            self.await_ready(lab, renderer, daemon, &process)?;
        }
        Ok(())
    }

    fn await_ready(&mut self, lab: &Lab, renderer: &Renderer, daemon: &Value, process: &Process) -> Outcome {
        let line = daemon["ready"].get("log").map(pattern::regex).transpose()?;
        let probe = daemon["ready"].get("command").map(|command| renderer.arguments(command)).transpose()?;
        let logged =
            || line.as_ref().is_none_or(|line| line.is_match(&String::from_utf8_lossy(&process.log())));
        let deadline = Instant::now() + READY_LIMIT;
        lab.wait(deadline, || (process.exit().is_some() || logged()).then_some(()));
        let mut pause = Duration::from_millis(10);
        let how = loop {
            if let Some(exit) = process.exit() {
                break format!("{} as it started", ending(exit));
            }
            if logged()
                && probe.as_ref().map_or(Ok(true), |probe| {
                    self.command(probe, None, READY_LIMIT, true).map(|output| output.exit.success())
                })?
            {
                return Ok(());
            }
            if Instant::now() >= deadline {
                break format!("was not ready within {} s", READY_LIMIT.as_secs());
            }
            process.wait(Instant::now() + pause);
            pause = (pause * 3 / 2).min(Duration::from_millis(200));
        };
        Err(Stop::error(format!("on {}, {} {how}{}", self.name, daemon["name"], last_lines(&process.log()))))
    }

    /// Applies changed settings to a running device.
    pub fn reconfigure(&mut self, lab: &Lab, renderer: Renderer, interfaces: &[String]) -> Outcome {
        let source = &self.driver()?.source;
        if source.get("reload").is_none() && source.get("daemons").or(source.get("configure")).is_some() {
            self.stop()?;
            return self.start(lab, renderer, interfaces);
        }
        let renderer = self.running.as_ref().map_or(renderer.clone(), |earlier| renderer.after(earlier));
        self.apply(&renderer, source, interfaces)?;
        self.running = Some(renderer.clone());
        self.start_daemons(lab, &renderer, source)?;
        self.commands(&renderer, &source["reload"])
    }

    pub fn stop(&mut self) -> Outcome {
        let source = &self.driver()?.source;
        let renderer =
            self.running.take().ok_or_else(|| Stop::error(format!("{} is not running", self.name)))?;
        let mut cleaned = self.commands(&renderer, &source["cleanup"]);
        if source.get("cleanup").is_some() {
            cleaned = cleaned.and_then(|()| Ok(self.node.run_if_abandoned(&[])?));
        }
        while let Some((name, process)) = self.daemons.pop() {
            process.stop(GRACE);
            self.past_logs.entry(name).or_default().extend(process.log());
        }
        if self.bridged {
            self.node.set_link("br0", false)?;
        }
        cleaned
    }

    /// Whether the device is one that the driver only configures, and so keeps its settings afterwards.
    pub fn outlives_the_lab(&self) -> bool {
        self.is_running() && self.daemons.is_empty()
    }

    /// Whether something must be undone that does not vanish with the lab's processes.
    pub fn needs_cleanup(&self) -> bool {
        self.is_running() && self.driver.as_ref().is_some_and(|driver| driver.source.get("cleanup").is_some())
    }

    /// A daemon that has ended by itself, in words.
    pub fn death(&self) -> Option<String> {
        self.daemons.iter().find_map(|(name, process)| {
            Some(format!(
                "on {}, {name} {}{}",
                self.name,
                ending(process.exit()?),
                last_lines(&process.log())
            ))
        })
    }

    /// A neutral state, or why it could not be read.
    pub fn state(&mut self, name: &Value) -> Outcome<Result<Value, String>> {
        let driver = self.driver()?;
        let Some(definition) = driver.source["state"].get(name.text()) else {
            let known: Vec<&str> = driver.source["state"].entries().iter().map(|entry| &*entry.key).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(Stop::Inconclusive(format!(
                "the driver `{}` cannot read `{name}`; its states are: {known}",
                driver.name
            )));
        };
        let Some(renderer) = self.running.clone() else {
            return Ok(Err(format!("{} is not running", self.name)));
        };
        let arguments = renderer.arguments(&definition["command"])?;
        let output = self.command(&arguments, None, READY_LIMIT, true)?;
        if output.truncated || !output.exit.success() {
            let how = if output.truncated { "wrote too much".into() } else { ending(output.exit) };
            return Ok(Err(format!(
                "`{}` {how}{}",
                arguments.join(" "),
                last_lines(&[output.stdout, output.stderr].concat())
            )));
        }
        if output.stdout.trim_ascii().is_empty() && !definition["may-be-empty"].boolean()? {
            return Ok(Err(format!(
                "`{}` printed nothing{}",
                arguments.join(" "),
                last_lines(&output.stderr)
            )));
        }
        Ok(Ok(renderer.state(definition, &String::from_utf8_lossy(&output.stdout))?))
    }

    /// Each daemon's output and each log file, by name.
    pub fn logs(&self) -> BTreeMap<String, Vec<u8>> {
        let mut logs = self.past_logs.clone();
        for (name, process) in &self.daemons {
            logs.entry(name.clone()).or_default().extend(process.log());
        }
        for path in &self.log_files {
            if let Ok(text) = self.node.read(&self.full_path(path)) {
                let name = path.rsplit('/').next().unwrap_or(path);
                logs.entry(name.strip_suffix(".log").unwrap_or(name).to_owned()).or_default().extend(text);
            }
        }
        logs
    }
}
