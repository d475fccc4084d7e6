//! The vocabulary in which every command answers.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The answer to one question. The order is the precedence among several results, so `max` combines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Shown to hold.
    Pass,
    /// A limit was reached, or the evidence was not enough.
    Inconclusive,
    /// Shown not to hold.
    Fail,
    /// Bad input, or we could not run.
    Error,
}

impl Verdict {
    /// The verdict of several results. With no result nothing was shown, which is no pass.
    pub fn overall(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
        verdicts.into_iter().max().unwrap_or(Verdict::Inconclusive)
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            Verdict::Error => 2,
            Verdict::Inconclusive => 3,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Pass => "pass",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Fail => "fail",
            Verdict::Error => "error",
        })
    }
}

/// How binding a rule is, weakest first. Only `Must` fails a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Note,
    Should,
    Must,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Level::Note => "note",
            Level::Should => "should",
            Level::Must => "must",
        })
    }
}

/// One departure from a rule, seen in a capture or a test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    /// The clause that was broken, such as `RFC 3927 2.5`.
    pub reference: String,
    /// What was seen and what was allowed.
    pub message: String,
    /// The capture that shows it.
    pub file: Option<String>,
    /// The frame in that capture, counted from 1.
    pub frame: Option<u64>,
}

#[cfg(test)]
mod tests {
    use super::Verdict::{self, *};

    #[test]
    fn the_gravest_verdict_wins_and_nothing_is_no_pass() {
        assert_eq!(Verdict::overall([Pass, Inconclusive]), Inconclusive);
        assert_eq!(Verdict::overall([Fail, Inconclusive]), Fail);
        assert_eq!(Verdict::overall([Fail, Error, Pass]), Error);
        assert_eq!(Verdict::overall([]), Inconclusive);
    }
}
