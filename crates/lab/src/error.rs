//! Why a lab could not do something. None of these is ever a verdict on a device.

use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// This machine lacks something that labs need.
    Unavailable { cause: String, remedy: String },
    /// A program to run is not installed.
    MissingProgram { program: String },
    /// What was asked for makes no sense, or names something that is not there.
    Invalid(String),
    /// The lab is not what its topology declares.
    WrongLab(String),
    /// The testbed file does not consent.
    Refused(String),
    /// The system failed us.
    System { doing: String, cause: io::Error },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Unavailable { cause, remedy } => write!(f, "{cause}; {remedy}"),
            Error::MissingProgram { program } => {
                write!(f, "the program `{program}` was not found; install it, or put its folder on PATH")
            }
            Error::Invalid(message) | Error::Refused(message) => f.write_str(message),
            Error::WrongLab(message) => write!(f, "the lab failed its own check: {message}"),
            Error::System { doing, cause } => write!(f, "cannot {doing}: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

/// Names the action that a system error interrupted.
pub(crate) trait Doing<T> {
    fn doing(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::System { doing: action.to_string(), cause: cause.into() })
    }
}

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}
pub(crate) use invalid;
