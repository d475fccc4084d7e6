//! Packet fields, read and written, and capture files.
