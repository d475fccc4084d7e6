//! One connection of the system's `ssh`, shared by all the commands for a device.
//!
//! The host key must already be known. A shell at the far end holds the list of what to undo, and carries it
//! out when the connection ends, so a device is restored even if this process is killed.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, PidfdFlags, pidfd_open, pidfd_send_signal};

use super::{output, worker};
use crate::error::{Doing, invalid};
use crate::events::Events;
use crate::{Error, Exit, Process, Result, Signal, Ssh, lock, now};

/// These win over the user's configuration.
const OPTIONS: [&str; 11] = [
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "UpdateHostKeys=no",
    "BatchMode=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ControlPersist=no",
    "ConnectTimeout=20",
    "ServerAliveInterval=10",
];
/// How long connecting, a small command or undoing may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// The exit code with which `ssh` says that it failed itself.
pub(super) const SSH_FAILED: Exit = Exit::Code(255);
/// How much of a command's output the transcript keeps, and how long the transcript may grow.
const EXCERPT: usize = 64 << 10;
const MAX_TRANSCRIPT: usize = 64 << 20;

const GREETING: &str = "wireproof is in ";
/// A script of this name in our folder is run when the connection ends.
pub(super) const ABANDONED: &str = ".abandoned";
/// Collects a command from each line of input. When the input ends, runs that script, then these in reverse.
const UNDO: &str = r#"undo=; while IFS= read -r line; do undo="$line || failed=1; $undo"; done; [ "$d" = / ] || [ ! -s "$d/.abandoned" ] || (cd "$d" && sh .abandoned) || failed=1; eval "$undo"; exit ${failed:-0}"#;
/// Passes each signal that its input names to the program, and kills the program when the input ends.
const SUPERVISE: &str = r#"exec 3<&0; (trap '' HUP INT TERM USR1 USR2; while read -r s; do case $s in STOP|CONT) kill -s $s $$;; *) kill -s $s -- -$$ || kill -s $s $$;; esac; done; kill -0 $$ && { kill -s KILL -- -$$ || kill -s KILL $$; }) <&3 >/dev/null 2>&1 &"#;

/// A word that a POSIX shell reads back as exactly this text.
pub(super) fn quote(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@,+".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[derive(Default)]
struct Transcript {
    text: String,
    /// The commands that are not in the text yet, each with its heading.
    open: Vec<(String, Process)>,
}

fn entry(heading: &str, process: &Process) -> String {
    let (exit, log) = (process.exit(), process.log());
    let mut text = format!("{heading}\n{}", String::from_utf8_lossy(&log[..log.len().min(EXCERPT)]));
    if log.len() > EXCERPT {
        let _ = writeln!(text, "[{} more bytes]", log.len() - EXCERPT);
    }
    text + &format!("[{}]\n", exit.map_or("still running".into(), |exit| exit.to_string()))
}

pub(super) struct Connection {
    arguments: Vec<OsString>,
    host: String,
    events: Events,
    /// The session that holds the connection, and its input.
    master: Mutex<Option<(Process, File)>>,
    transcript: Mutex<Transcript>,
    /// A folder of our own on the device, if one was asked for.
    pub(super) directory: String,
    /// Holds the socket through which the connection is shared.
    _folder: tempfile::TempDir,
}

impl Connection {
    pub(super) fn open(ssh: &Ssh, with_directory: bool, events: &Events) -> Result<Connection> {
        let plain = |name: &String| {
            !name.is_empty()
                && !name.starts_with('-')
                && name.chars().all(|c| c.is_alphanumeric() || "_-.:@%".contains(c))
        };
        if let Some(name) = ssh.user.iter().chain([&ssh.host]).find(|name| !plain(name)) {
            return Err(invalid!("`{name}` is not the name of a host or a user"));
        }
        let folder = crate::private_folder()?;
        let known_hosts =
            ssh.known_hosts.as_ref().map(|path| format!("UserKnownHostsFile=\"{}\"", path.display()));
        let mut given: Vec<(&str, Option<OsString>)> =
            OPTIONS.map(|option| ("-o", Some(option.into()))).into();
        given.extend([
            ("-S", Some(folder.path().join("ssh").into())),
            ("-l", ssh.user.clone().map(Into::into)),
            ("-p", ssh.port.map(|port| port.to_string().into())),
            ("-i", ssh.identity.clone().map(Into::into)),
            ("-F", ssh.config.clone().map(Into::into)),
            ("-o", known_hosts.map(Into::into)),
        ]);
        let mut connection = Connection {
            arguments: given
                .into_iter()
                .filter_map(|(flag, value)| Some([flag.into(), value?]))
                .flatten()
                .collect(),
            host: ssh.host.clone(),
            events: events.clone(),
            master: Mutex::default(),
            transcript: Mutex::default(),
            directory: String::new(),
            _folder: folder,
        };
        let directory =
            if with_directory { r#"d=$(mktemp -d) || exit; trap 'rm -rf "$d"' EXIT"# } else { "d=/" };
        let script = format!(r#"trap '' HUP PIPE; {directory}; echo "{GREETING}$d"; {UNDO}"#);
        let (input, lines) = worker::pipe()?;
        let master = connection.launch("ControlMaster=yes", &script, input, None)?;
        let greeted = || {
            let said = String::from_utf8_lossy(&master.stdout()).into_owned();
            Some(said.split_once(GREETING)?.1.split_once('\n')?.0.to_owned())
        };
        events.wait(Instant::now() + PATIENCE, || {
            (greeted().is_some() || master.exit().is_some()).then_some(())
        });
        let Some(directory) = greeted() else {
            master.stop(Duration::ZERO);
            return Err(connection.failure(&master.stderr()));
        };
        connection.directory = directory;
        connection.record(format!("connected to {}", ssh.host), &master);
        connection.master = Mutex::new(Some((master, lines.into())));
        Ok(connection)
    }

    pub(super) fn failure(&self, said: &[u8]) -> Error {
        let said = String::from_utf8_lossy(said);
        let last = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason").trim();
        let remedy = if said.contains("Host key verification failed") {
            "its host key must be in known_hosts: connect once with `ssh`, and compare the fingerprint"
        } else {
            "`ssh` must reach it without asking for anything, and find a POSIX shell"
        };
        Error::Unavailable {
            cause: format!("ssh to {} failed: {}", self.host, last.trim_end_matches('.')),
            remedy: remedy.into(),
        }
    }

    fn command(&self, options: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new("ssh");
        command.args(options).args(&self.arguments).arg("--").arg(&self.host);
        command
    }

    /// Signals go down `control` if there is one. Killing also ends our own `ssh`.
    fn launch(&self, role: &str, script: &str, input: OwnedFd, control: Option<OwnedFd>) -> Result<Process> {
        let ((stdout, out), (stderr, err)) = (worker::pipe()?, worker::pipe()?);
        let script = format!("PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin; {script}");
        let mut command = self.command(&["-T", "-o", role]);
        // In its own process group, so that Ctrl-C does not cut the connection before the device is restored.
        command
            .arg(format!("exec sh -c {}", quote(&script)))
            .process_group(0)
            .stdin(input)
            .stdout(out)
            .stderr(err);
        let mut child = command.spawn().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::Unavailable {
                cause: "a testbed needs `ssh`".into(),
                remedy: "install it with `apt-get install openssh-client`".into(),
            },
            _ => Error::System { doing: "run ssh".into(), cause },
        })?;
        let handle = || pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).doing("watch ssh");
        let (ended, local) = (handle()?, handle()?);
        let signal = move |signal: Signal| {
            if let Some(control) = &control {
                let _ = rustix::io::write(control, format!("{signal:?}\n").to_uppercase().as_bytes());
            }
            if signal == Signal::Kill || signal == Signal::Term && control.is_none() {
                let _ = pidfd_send_signal(&local, rustix::process::Signal::KILL);
            }
        };
        let exit = move |_| child.wait().map_or(SSH_FAILED, output::exit_of);
        output::watch([stdout, stderr], ended, exit, signal, &self.events)
    }

    /// Starts a shell command line on the device, in our folder there. `shown` goes into the transcript.
    pub(super) fn spawn(&self, line: &str, shown: &str, input: &[u8]) -> Result<Process> {
        if !self.is_open() {
            return Err(invalid!("the connection to {} has ended", self.host));
        }
        let enter = format!("cd {} || exit 255;", quote(&self.directory));
        let process = if input.is_empty() {
            let (signals, control) = worker::pipe()?;
            let script = format!("{enter} {SUPERVISE} exec {line} </dev/null 3<&-");
            self.launch("ControlMaster=no", &script, signals, Some(control))?
        } else {
            self.launch(
                "ControlMaster=no",
                &format!("{enter} exec {line}"),
                output::input_file(input)?,
                None,
            )?
        };
        let input = String::from_utf8_lossy(&input[..input.len().min(EXCERPT)]);
        let input: String = input.lines().map(|line| format!("\n> {line}")).collect();
        self.record(format!("$ {shown}{input}"), &process);
        Ok(process)
    }

    /// Has the far end run a command line when the connection ends, before those given earlier.
    pub(super) fn undo_later(&self, line: &str) -> Result<()> {
        if line.contains(char::is_control) {
            return Err(invalid!("`{}` holds a control character", line.escape_default()));
        }
        let mut master = lock(&self.master);
        let written = master
            .as_mut()
            .map_or(Err(io::ErrorKind::BrokenPipe.into()), |(_, lines)| writeln!(lines, "{line}"));
        let _ = writeln!(lock(&self.transcript).text, "{:.3} to be undone with: {line}", now().as_secs_f64());
        written.doing(format_args!("reach {}", self.host))
    }

    fn record(&self, heading: String, process: &Process) {
        let Transcript { text, open } = &mut *lock(&self.transcript);
        for (heading, process) in open.extract_if(.., |(_, process)| process.exit().is_some()) {
            if text.len() < MAX_TRANSCRIPT {
                *text += &entry(&heading, &process);
                *text += if text.len() < MAX_TRANSCRIPT { "" } else { "[later commands are left out]\n" };
            }
        }
        open.push((format!("{:.3} {heading}", now().as_secs_f64()), process.clone()));
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.master).as_ref().is_some_and(|(master, _)| master.exit().is_none())
    }

    pub(super) fn transcript(&self) -> String {
        let Transcript { text, open } = &*lock(&self.transcript);
        open.iter().fold(text.clone(), |text, (heading, process)| text + &entry(heading, process))
    }

    pub(super) fn shell(&self) -> Result<()> {
        let mut ssh = self.command(&["-t", "-o", "ControlMaster=no"]);
        ssh.stdin(Stdio::inherit()).status().map(drop).doing("run ssh")
    }

    /// Ends the programs that we started, and has the far end undo what was changed.
    pub(super) fn close(&self) -> Result<()> {
        let Some((master, lines)) = lock(&self.master).take() else { return Ok(()) };
        let open: Vec<_> = lock(&self.transcript).open.iter().map(|(_, process)| process.clone()).collect();
        for process in open
            .iter()
            .filter(|process| !Arc::ptr_eq(&process.record, &master.record) && process.exit().is_none())
        {
            process.stop(Duration::from_secs(3));
        }
        drop(lines);
        let ending = master.finish(PATIENCE);
        if ending.exit.success() {
            return Ok(());
        }
        let cause = io::Error::other(format!(
            "it {}: {}",
            ending.exit,
            String::from_utf8_lossy(&ending.stderr).trim()
        ));
        Err(cause).doing(format_args!("confirm that {} is as it was", self.host))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

#[cfg(test)]
mod tests {
    use super::quote;

    #[test]
    fn a_shell_reads_quoted_text_back_even_when_it_is_quoted_twice() {
        let mut random = fastrand::Rng::with_seed(1);
        let letters: Vec<char> = "a é'\"\\$`;&|<>()*?~#=!{}\n-".chars().collect();
        let words: Vec<String> = (0..300)
            .map(|length| (0..length % 9).map(|_| random.choice(&letters).unwrap()).collect())
            .collect();
        let line = words.iter().fold("printf '%s\\0'".to_owned(), |line, word| line + " " + &quote(word));
        let output =
            std::process::Command::new("sh").arg("-c").arg(format!("exec sh -c {}", quote(&line))).output();
        assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), words.join("\0") + "\0");
    }
}
