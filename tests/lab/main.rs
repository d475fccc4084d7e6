//! Real daemons and bridges in rootless labs.

mod bridge;
mod generate;
mod ipv4ll;
mod isolation;
mod performance;
mod routers;
#[path = "../cli/support.rs"]
mod support;
mod testbed;
mod tutorial;
