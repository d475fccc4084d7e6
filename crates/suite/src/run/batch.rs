//! Many cases: each given its drivers, then run side by side, with the results saved as they come.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use wireproof_base::{Diagnostic, Sources, Verdict};
use wireproof_lab::{self as lab, Lab};
use wireproof_report::html::RUN_PAGE;
use wireproof_report::run::{CaseResult, RunReport, VERSION};

use super::output::hash;
use super::procedure::one_line;
use super::{Host, Live, Outcome, Output, Placement, Stop, criteria, describe, execute, wiring};
use crate::data::Value;
use crate::format::catalog::Catalog;
use crate::format::driver::Driver;
use crate::format::instance::Instance;
use crate::format::settings::is_for_the_lab;
use crate::format::topology::{Role, Topology};
use crate::steps;
use crate::testbed::Testbed;

pub const RESULTS: &str = "results.json";

/// A case with a driver for each node that needs one.
#[derive(Debug)]
pub struct Job {
    pub instance: Instance,
    pub drivers: Vec<Option<Arc<Driver>>>,
    /// Values from the command line, for the drivers' own parameters.
    pub defines: Vec<(String, Value)>,
}

/// The drivers that the command line names, and the testbed, whose own choices win.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub dut: Option<String>,
    pub tester: Option<String>,
    pub testbed: Option<Arc<Testbed>>,
}

impl Job {
    /// Finds the drivers. What is wrong, a missing program included, goes to the catalog's problems.
    pub fn new(
        instance: Instance,
        choice: &Choice,
        defines: &[(String, Value)],
        catalog: &mut Catalog,
    ) -> Job {
        let suite = &instance.case.suite;
        let pick = |given: &Option<String>, key| match given {
            Some(name) => Some((Value::new(name), None)),
            None => suite.source.get(key).map(|name| (name.clone(), suite.folder.as_deref())),
        };
        let (dut, started) = (pick(&choice.dut, "driver"), steps::started_by_procedure(&instance));
        let tester = pick(&choice.tester, "tester").or(dut.clone());
        let mut drivers = Vec::new();
        for (id, node) in instance.topology.nodes.iter().enumerate() {
            if let Some(own) = choice.testbed.as_ref().and_then(|testbed| testbed.driver(&node.name)) {
                drivers.push(own);
                continue;
            }
            let named = match (&node.driver, node.role) {
                (Some(name), _) => Some((name.clone(), suite.folder.as_deref())),
                (None, Role::Dut) => dut.clone(),
                (None, Role::Tester) if instance.configured.contains(&id) || started.contains(&id) => {
                    tester.clone()
                }
                _ => Some((Value::new("none"), None)),
            };
            let Some((name, folder)) = named else {
                let help = format!(
                    "give --dut with a driver file, or one of: {}",
                    catalog.builtins().driver_names().join(", ")
                );
                catalog
                    .problems
                    .push(Diagnostic::error(None, "no driver is named for the device").help(help));
                continue;
            };
            let mut given = instance.settings.of_node(&instance.topology, id);
            let needs_one = instance.configured.contains(&id)
                || node.role == Role::Dut && given.any(|(name, _)| !is_for_the_lab(name));
            if name.text() == "none" && needs_one {
                catalog.problems.push(Diagnostic::error(
                    node.span,
                    format!("{} has settings, but no driver to apply them", node.name),
                ));
            }
            drivers.push((name.text() != "none").then(|| catalog.driver(&name, folder)).flatten());
        }
        Job { instance, drivers, defines: defines.to_vec() }
    }

    /// A program that the drivers need and this machine lacks.
    pub fn missing_program(&self) -> Option<Diagnostic> {
        let missing = |driver: &Arc<Driver>| {
            let programs = driver.source["requires"].items();
            programs
                .iter()
                .find(|name| lab::find_program(name.text()).is_none())
                .map(|name| driver.missing(name.text()))
        };
        self.drivers.iter().flatten().find_map(missing)
    }

    fn is_exclusive(&self) -> bool {
        self.instance.case.source["exclusive"].text() == "true"
    }
}

pub struct Batch {
    pub jobs: Vec<Arc<Job>>,
    /// The texts that the cases and drivers were read from.
    pub sources: Sources,
    pub host: Arc<dyn Host>,
    pub output: Output,
    pub seed: u64,
    /// How many cases run at once.
    pub width: usize,
    /// The time allowed for the whole batch.
    pub timeout: Option<Duration>,
    /// One wiring for all jobs, with each one's place in it. They then run one after another.
    pub common: Option<(Topology, Vec<Placement>)>,
    pub skipped: Vec<String>,
    /// Real devices in place of labs. The jobs then run one after another.
    pub testbed: Option<Arc<Testbed>>,
}

/// What happens during a batch.
pub enum Progress<'a> {
    Finished(&'a CaseResult),
    /// The results so far have been saved.
    Saved(&'a RunReport),
    /// A second has passed. These are the cases under way.
    Running(Vec<&'a str>),
}

enum Message {
    Started(usize),
    Finished(usize, Box<CaseResult>),
}

impl Batch {
    pub fn run(&self, mut observe: impl FnMut(Progress) -> io::Result<()>) -> io::Result<RunReport> {
        let began = Instant::now();
        let mut report = RunReport {
            version: VERSION,
            verdict: Verdict::Inconclusive,
            planned: self.jobs.len(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            seconds: 0.0,
            seed: self.seed,
            results: Vec::new(),
            skipped: self.skipped.clone(),
        };
        // An earlier run's results must not stand for this one's.
        self.remove_earlier_files()?;
        self.save(&mut report, began)?;
        observe(Progress::Saved(&report))?;
        let (sender, messages) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || self.schedule(began, &sender));
            let (mut running, mut order) = (BTreeMap::new(), Vec::new());
            // Owned here, so that the workers stop when the results cannot be saved.
            let messages = messages;
            loop {
                let first = match messages.recv_timeout(Duration::from_secs(1)) {
                    Ok(message) => message,
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(report),
                    Err(mpsc::RecvTimeoutError::Timeout) => {
                        observe(Progress::Running(running.values().copied().collect()))?;
                        continue;
                    }
                };
                let before = order.len();
                for message in [first].into_iter().chain(messages.try_iter()) {
                    match message {
                        Message::Started(index) => {
                            running.insert(index, &*self.jobs[index].instance.id);
                        }
                        Message::Finished(index, result) => {
                            running.remove(&index);
                            observe(Progress::Finished(&result))?;
                            let place = order.partition_point(|&earlier| earlier < index);
                            order.insert(place, index);
                            report.results.insert(place, *result);
                        }
                    }
                }
                if order.len() > before {
                    self.save(&mut report, began)?;
                    observe(Progress::Saved(&report))?;
                }
            }
        })
    }

    /// Removes the files that an earlier run's results list, and no others.
    fn remove_earlier_files(&self) -> io::Result<()> {
        let text = std::fs::read(self.output.root().join(RESULTS)).unwrap_or_default();
        let earlier =
            serde_json::from_slice::<RunReport>(&text).map(|report| report.results).unwrap_or_default();
        earlier.iter().flat_map(|result| &result.files).try_for_each(|file| self.output.remove(&file.path))
    }

    fn save(&self, report: &mut RunReport, began: Instant) -> io::Result<()> {
        let unfinished = (report.results.len() < report.planned).then_some(Verdict::Inconclusive);
        report.verdict =
            Verdict::overall(report.results.iter().map(|result| result.verdict).chain(unfinished));
        report.seconds = began.elapsed().as_secs_f64();
        self.output.write_masked(RESULTS, &serde_json::to_vec_pretty(report)?).map(drop)
    }

    /// Runs the cases that may share the machine, and then the others one by one.
    fn schedule(&self, began: Instant, sender: &mpsc::Sender<Message>) {
        let (alone, shared): (Vec<usize>, Vec<usize>) = (0..self.jobs.len()).partition(|&index| {
            self.common.is_some() || self.testbed.is_some() || self.jobs[index].is_exclusive()
        });
        for (queue, width) in [(shared, self.width), (alone, 1)] {
            let next = AtomicUsize::new(0);
            let work = || {
                while let Some(&index) = queue.get(next.fetch_add(1, Ordering::Relaxed))
                    && sender.send(Message::Started(index)).is_ok()
                {
                    let left = self.timeout.map(|timeout| timeout.saturating_sub(began.elapsed()));
                    let _ = sender.send(Message::Finished(index, Box::new(self.run_one(index, left))));
                }
            };
            std::thread::scope(|scope| (0..width.min(queue.len())).for_each(|_| drop(scope.spawn(work))));
        }
    }

    fn run_one(&self, index: usize, left: Option<Duration>) -> CaseResult {
        let (job, began) = (&self.jobs[index], Instant::now());
        let seed = self.seed ^ hash(&job.instance.id);
        let mut result = describe(&job.instance);
        let outcome = match left {
            Some(Duration::ZERO) => {
                Err(Stop::Inconclusive("the time limit was reached before the case began".into()))
            }
            _ => self.enter(index, seed).and_then(|mut live| {
                result = execute(&job.instance, &mut live, &*self.host, &self.sources, seed, left);
                self.output.secrets().mask_result(&mut result);
                let captured = live.save_captures(&mut result.files);
                if result.verdict != Verdict::Pass {
                    self.host.inspect(&result, &live);
                }
                let cleaned = captured.and(live.clean_up());
                let ending = cleaned.and(live.save_logs(&mut result.files));
                live.lab().restore().map_err(Stop::from).and(ending)
            }),
        };
        if let Err(stop) = outcome {
            let (verdict, reason) = match stop {
                Stop::Error(problem) => (Verdict::Error, one_line(&problem, &self.sources)),
                Stop::Inconclusive(reason) => (Verdict::Inconclusive, reason),
                Stop::Failed(finding) => (Verdict::Fail, finding.message),
            };
            result.verdict = result.verdict.max(verdict);
            result.reasons.push(reason);
        }
        for (node, driver) in result.topology.nodes.iter_mut().zip(&job.drivers) {
            node.driver = driver.as_ref().map(|driver| driver.name.clone());
        }
        result.logging = criteria::logging(&job.instance, &result);
        result.seconds = began.elapsed().as_secs_f64();
        self.output.secrets().mask_result(&mut result);
        result
    }

    fn enter(&self, index: usize, seed: u64) -> Outcome<Live> {
        let job = &self.jobs[index];
        job.missing_program().filter(|_| self.testbed.is_none()).map_or(Ok(()), Err)?;
        let (instance, own) = (&job.instance, Placement::own(&job.instance.topology));
        let (built, placement) =
            self.common.as_ref().map_or((&instance.topology, &own), |(common, all)| (common, &all[index]));
        let mut topology = wiring::lab_topology(instance, built, placement)?;
        let folders = job.drivers.iter().flatten().map(|driver| &driver.folder);
        topology.visible = folders.chain([&instance.case.suite.folder]).flatten().cloned().collect();
        topology.visible.sort();
        topology.visible.dedup();
        topology.seed = seed;
        let folder = if [RESULTS, RUN_PAGE].iter().any(|taken| instance.id.eq_ignore_ascii_case(taken)) {
            format!("{} ", instance.id)
        } else {
            instance.id.clone()
        };
        Live::new(
            self.build_lab(&topology)?,
            built,
            placement,
            job.clone(),
            self.host.clone(),
            self.output.within(&folder),
            seed,
        )
    }

    /// Each case gets fresh namespaces, on a common topology too: nothing less clears all that a
    /// kernel can remember, and it takes milliseconds.
    fn build_lab(&self, topology: &lab::Topology) -> Outcome<Lab> {
        Ok(match &self.testbed {
            Some(testbed) => Lab::attach(&testbed.site, topology)?,
            None => Lab::build(topology)?,
        })
    }
}
