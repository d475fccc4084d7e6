//! What a run needs from the program around it: an operator, a shell and the models.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wireproof_base::Verdict;
use wireproof_lang::Document;
use wireproof_report::run::CaseResult;
use wireproof_report::terminal;
use wireproof_suite::data::Value;
use wireproof_suite::format::topology::Role;
use wireproof_suite::run::{Answer, Host, JudgeRequest, Judgement, Live, Outcome, Peer, Run};
use wireproof_wire::Mac;

use super::judging;
use super::progress::Status;
use crate::commands::generate::players::Players;
use crate::model;
use crate::options::Options;

pub struct Terminal {
    status: Arc<Status>,
    shell: bool,
    /// The values of `-D`, of which a model takes those that it declares.
    defines: Vec<(String, String)>,
    memory: u64,
    players: Players,
}

fn attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

impl Terminal {
    pub fn new(status: Arc<Status>, shell: bool, options: &Options) -> anyhow::Result<Terminal> {
        anyhow::ensure!(!shell || attended(), "--shell-on-failure needs a terminal");
        Ok(Terminal {
            defines: options.defines.clone(),
            memory: options.memory_limit(),
            players: Players::default(),
            status,
            shell,
        })
    }
}

impl Host for Terminal {
    fn ask(&self, case: &str, question: &str) -> Option<Answer> {
        let _terminal = attended().then(|| self.status.pause())?;
        terminal::aside(format_args!("\n{case}: {question}"));
        loop {
            terminal::aside("Answer yes, no or skip; a remark may follow.");
            let line = std::io::stdin().lines().next()?.ok()?;
            let (word, remark) = line.trim().split_once([' ', ',']).unwrap_or((line.trim(), ""));
            let verdict = match word.to_lowercase().as_str() {
                "y" | "yes" => Verdict::Pass,
                "n" | "no" => Verdict::Fail,
                "s" | "skip" => Verdict::Inconclusive,
                _ => continue,
            };
            return Some(Answer { verdict, remark: remark.trim().to_owned() });
        }
    }

    fn model(&self, name: &str, folder: Option<&Path>) -> Result<Document, String> {
        model::read(judging::model_path(name, folder)).map_err(|cause| format!("{cause:#}"))
    }

    fn defines(&self) -> &[(String, String)] {
        &self.defines
    }

    fn memory(&self) -> Option<u64> {
        Some(self.memory)
    }

    fn judge(&self, request: &JudgeRequest, captures: &[(PathBuf, Mac)]) -> Result<Judgement, String> {
        judging::judge(request, captures, &self.defines).map_err(|cause| format!("{cause:#}"))
    }

    fn device(
        &self,
        model: &str,
        parameters: &Value,
        macs: &[Mac],
        seed: u64,
    ) -> Result<Box<dyn Peer>, String> {
        self.players
            .device(model, parameters, &self.defines, macs, seed)
            .map_err(|cause| format!("{cause:#}"))
    }

    fn explore(&self, run: &mut Run, arguments: &Value) -> Outcome {
        let path = judging::model_path(arguments["model"].text(), run.instance.case.suite.folder.as_deref());
        crate::commands::generate::online::explore(run, arguments, &path, &self.defines)
    }

    fn inspect(&self, result: &CaseResult, lab: &Live) {
        if self.shell {
            let _terminal = self.status.pause();
            let node = lab.topology().with_role(Role::Dut).next().unwrap_or(0);
            terminal::aside(format_args!(
                "{} {}\n{}",
                result.verdict,
                result.test_id,
                result.details().join("\n")
            ));
            terminal::aside(format_args!(
                "This shell is on {}. Leave it to go on.",
                lab.topology().nodes[node].name
            ));
            if let Err(cause) = lab.node(node).shell() {
                terminal::aside(format_args!("error: {cause}"));
            }
        }
    }
}
