//! The line that shows how a long search is going. It appears only on a terminal.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use wireproof_report::check::grouped;
use wireproof_verify::Progress;

const INTERVAL: Duration = Duration::from_millis(500);
const ERASE: &str = "\r\x1b[K";

/// When the line was last drawn, if it is showing.
static DRAWN: Mutex<Option<Instant>> = Mutex::new(None);

/// What a search should call, if anybody is watching.
pub fn reporter() -> Option<fn(Progress)> {
    std::io::stderr().is_terminal().then_some(draw)
}

fn draw(Progress { stored, visited, bytes, started }: Progress) {
    let Ok(mut drawn) = DRAWN.try_lock() else { return };
    if drawn.unwrap_or(started).elapsed() >= INTERVAL {
        *drawn = Some(Instant::now());
        let seconds = started.elapsed().as_secs_f64();
        let (stored, rate) = (grouped(stored), grouped((visited as f64 / seconds) as u64));
        let _ = write!(
            std::io::stderr(),
            "{ERASE}{stored} states, {rate} a second, {}, {seconds:.0} s",
            ByteSize(bytes)
        );
    }
}

pub fn erase() {
    if DRAWN.lock().is_ok_and(|mut drawn| drawn.take().is_some()) {
        let _ = write!(std::io::stderr(), "{ERASE}");
    }
}
