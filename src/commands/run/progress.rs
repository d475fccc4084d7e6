//! The line that says what a long run is doing. It appears only on a terminal.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use wireproof_base::text::printable;

const ERASE: &str = "\r\x1b[2K";

pub struct Status {
    total: usize,
    began: Instant,
    /// How many cases have ended. Whoever holds it has the terminal.
    done: Mutex<usize>,
}

impl Status {
    pub fn new(total: usize) -> Status {
        Status { total, began: Instant::now(), done: Mutex::new(0) }
    }

    fn write(text: &str) {
        if std::io::stderr().is_terminal() {
            let _ = write!(std::io::stderr(), "{ERASE}{text}");
        }
    }

    /// Clears the line, and keeps it away while the guard lives.
    pub fn pause(&self) -> MutexGuard<'_, usize> {
        let guard = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        Status::write("");
        guard
    }

    pub fn finished(&self, print: impl FnOnce()) {
        let mut done = self.pause();
        *done += 1;
        print();
    }

    pub fn show(&self, running: &[&str]) {
        if let Ok(done) = self.done.try_lock()
            && *done < self.total
        {
            let line = format!(
                "{done}/{} done, {} s; running {}",
                self.total,
                self.began.elapsed().as_secs(),
                running.join(" ")
            );
            Status::write(&printable(&line).chars().filter(|c| !c.is_control()).take(78).collect::<String>());
        }
    }
}
