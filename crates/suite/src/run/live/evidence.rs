//! The captures, logs and transcripts that a lab leaves in the output folder.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use wireproof_lab as lab;
use wireproof_report::run::{File, FileKind};
use wireproof_wire::capture::{Direction, Statistics, Writer};

use super::Live;
use crate::format::topology::PortId;
use crate::run::{Outcome, Output};

impl Live {
    pub(super) fn capture_name(&self, port: PortId) -> String {
        let port = &self.topology().ports[port];
        format!("{}.{}.pcapng", self.topology().nodes[port.node].name, port.name)
    }

    /// Writes all that a port has seen, if it is captured.
    pub(super) fn write_capture(&self, port: PortId, output: &Output) -> Outcome<Option<String>> {
        let Some(capture) = self.port(port) else { return Ok(None) };
        let nanos = |time: Duration| time.as_nanos() as u64;
        let (asked, frames) = (lab::now(), capture.frames(0));
        let mut writer = Writer::new(Vec::new())?;
        let interface = writer.interface(&self.topology().label(port))?;
        for frame in &frames {
            writer.frame(
                interface,
                nanos(frame.time),
                Some(if frame.outgoing { Direction::Out } else { Direction::In }),
                &output.secrets().mask(&frame.data),
            )?;
        }
        let times = || frames.iter().map(|frame| frame.time);
        let statistics = Statistics {
            start: times().chain([self.origin]).min().map(nanos),
            end: times().chain([asked]).max().map(nanos),
            received: Some(frames.len() as u64),
            dropped: capture.dropped(),
        };
        writer.statistics(interface, statistics)?;
        Ok(Some(output.write_masked(&self.capture_name(port), &writer.finish()?)?))
    }

    /// Writes several captures, and again if a frame came meanwhile: it might be in only some of them,
    /// and so look lost or invented. Returns their names.
    pub(super) fn write_together(
        &self,
        ports: &BTreeSet<PortId>,
        output: &Output,
    ) -> Outcome<BTreeMap<PortId, String>> {
        const TRIES: usize = 4;
        let count = || ports.iter().filter_map(|&port| self.port(port)).map(lab::Port::len).sum::<usize>();
        let mut written = BTreeMap::new();
        for _ in 0..TRIES {
            let before = count();
            for &port in ports {
                written.extend(self.write_capture(port, output)?.map(|name| (port, name)));
            }
            if count() == before {
                break;
            }
        }
        Ok(written)
    }

    /// Writes the captures, which must end before the devices are stopped.
    pub(crate) fn save_captures(&self, files: &mut Vec<File>) -> Outcome {
        for port in 0..self.ports.len() {
            files.extend(self.write_capture(port, &self.output)?.map(|path| File {
                kind: FileKind::Capture,
                path,
                of: self.topology().label(port),
            }));
        }
        Ok(())
    }

    pub(crate) fn save_logs(&self, files: &mut Vec<File>) -> Outcome {
        for (node, device) in self.devices.iter().enumerate() {
            let mut save = |kind, name: &str, contents: &[u8]| {
                let path = self.output.write(&format!("{}.{name}", device.name), contents)?;
                files.push(File { kind, path, of: device.name.clone() });
                std::io::Result::Ok(())
            };
            for (name, log) in device.logs() {
                save(FileKind::Log, &format!("{name}.log"), &log)?;
            }
            for (path, text) in device.files.iter().filter(|(_, text)| !text.is_empty()) {
                save(
                    FileKind::Configuration,
                    &path.trim_start_matches('/').replace('/', "-"),
                    text.as_bytes(),
                )?;
            }
            if let Some(changes) = self.changes.get(&node) {
                save(FileKind::State, "state.txt", changes.as_bytes())?;
            }
            if let Some(transcript) = device.node.transcript() {
                save(FileKind::Transcript, "ssh.txt", transcript.as_bytes())?;
            }
            if !device.transcript.is_empty() {
                save(FileKind::Transcript, "commands.txt", device.transcript.as_bytes())?;
            }
        }
        Ok(())
    }
}
