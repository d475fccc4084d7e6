//! A program to run on a node. Arguments are passed as they are: no shell reads them.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Command {
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) input: Vec<u8>,
    pub(crate) observing: bool,
}

impl Command {
    pub fn new(program: impl Into<String>) -> Command {
        Command {
            program: program.into(),
            arguments: Vec::new(),
            environment: Vec::new(),
            input: Vec::new(),
            observing: false,
        }
    }

    /// A line for `sh -c`.
    pub fn shell(line: impl Into<String>) -> Command {
        Command::new("sh").arg("-c").arg(line)
    }

    pub fn arg(mut self, argument: impl Into<String>) -> Command {
        self.arguments.push(argument.into());
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Command {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Command {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Command {
        self.input = input.into();
        self
    }

    /// Declares that the command changes nothing, so that a testbed runs it without consent.
    pub fn observing(mut self) -> Command {
        self.observing = true;
        self
    }
}

/// Where a node looks for programs: the user's `PATH`, then the folders where daemons are installed.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let system = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
    let users = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = Vec::new();
    for folder in std::env::split_paths(&users).chain(system.map(PathBuf::from)) {
        if folder.is_absolute() && folder.to_str().is_some() && folder.is_dir() && !folders.contains(&folder)
        {
            folders.push(folder);
        }
    }
    folders
}

/// The file that a lab would run for this name or absolute path.
pub fn find_program(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(Path::new(name))).find(|path| path.is_file())
}
