//! Rootless network labs: namespaces, links, processes and packet sockets.
