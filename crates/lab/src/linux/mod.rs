//! Labs on Linux.
//!
//! Three kinds of process make a lab. The caller's own does nearly all the work, through netlink and packet
//! sockets. It cannot enter a user namespace, since it has threads, so one `keeper` per lab makes the
//! network namespaces and hands back sockets that live in them. A node that runs programs also gets an
//! `init`, process 1 of the node's own PID namespace. Both end when their socket to the caller closes,
//! however the caller died, and the kernel then takes everything else away.

mod attach;
mod bridge;
mod build;
mod channel;
mod check;
mod init;
mod jack;
mod keeper;
mod mounts;
mod netlink;
mod network;
mod node;
mod output;
mod packet;
mod relay;
mod remote;
mod ssh;
mod sys;
mod tap;
mod terminal;
mod worker;

pub(crate) use attach::attach;
pub(crate) use build::build;
