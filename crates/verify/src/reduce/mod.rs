//! Ways to search fewer states. All but [`abstraction`] are exact: they change no verdict and hide no fault.

mod abstraction;
mod dead;
mod groups;
mod partition;
mod ranges;
mod symmetry;
mod usage;

pub(crate) use abstraction::Abstraction;
pub(crate) use dead::{forget_dead, idle_meta};
pub(crate) use groups::Groups;
pub(crate) use ranges::narrowed;
pub(crate) use symmetry::{Canonical, Symmetry};
