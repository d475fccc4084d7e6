//! Runs the built binary as a user would. Shared by all the test programs.

#![allow(dead_code)] // No test program uses every helper.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_wireproof");

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Outcome {
        let output = command.output().expect("the program starts");
        Outcome {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Outcome {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "no `{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }
}

/// An empty working directory, removed when dropped.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn wireproof(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        Outcome::of(Command::new(BINARY).args(args).current_dir(self.path()))
    }
}

/// Runs wireproof in an empty directory.
pub fn wireproof(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
    Scratch::new().wireproof(args)
}

/// A file of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the corpus that `WIREPROOF_CORPUS` names.
pub fn corpus(path: &str) -> PathBuf {
    let root = std::env::var_os("WIREPROOF_CORPUS").expect("set WIREPROOF_CORPUS to the corpus folder");
    Path::new(&root).join(path)
}

/// The rows of a tab-separated file of the corpus, without its header.
pub fn corpus_rows(path: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(corpus(path)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

/// Reports a test that this machine cannot run. In CI that is a failure.
pub fn cannot_run(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "cannot run: {reason}");
    // Written past the test harness, which hides what passing tests print.
    std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED: {reason}\n").as_bytes()).unwrap();
}
