//! The view of a node that its driver's templates get.

use super::Live;
use crate::format::driver::Renderer;
use crate::format::settings::{self, Settings, Target};
use crate::format::topology::NodeId;
use crate::run::{Outcome, Stop, World};

impl Live {
    /// What a driver's templates may know. A setting that the driver would ignore stops the case.
    pub(super) fn renderer(&self, node: NodeId, settings: &Settings) -> Outcome<Renderer> {
        let (instance, device) = (&self.job.instance, &self.devices[node]);
        let topology = &instance.topology;
        let driver =
            device.driver.as_ref().ok_or_else(|| Stop::error(format!("{} has no driver", device.name)))?;
        for (name, value) in settings.of_node(topology, node) {
            if !settings::is_for_the_lab(name) && !driver.applies(name) {
                return Err(Stop::Inconclusive(format!(
                    "the driver `{}` cannot set {name} to {value} on {}",
                    driver.name, device.name
                )));
            }
            if value.to_string().trim_end().contains(char::is_control) {
                return Err(value
                    .error(format!("{name} holds a line break, which would run into the configuration"))
                    .into());
            }
        }
        let facts = |port| {
            let (name, mac) = self.identity(port);
            settings.facts(topology, port, &name, mac).map(|facts| facts.to_json())
        };
        let with_settings = |mut json: serde_json::Value, target| {
            for (name, value) in settings.effective(topology, instance.vocabulary(), target) {
                let slot = name.split('.').fold(&mut json, |json, part| {
                    if !json.is_object() {
                        *json = serde_json::json!({});
                    }
                    &mut json[part]
                });
                *slot = value.to_json();
            }
            json
        };
        let mut interfaces = Vec::new();
        for &port in &topology.nodes[node].ports {
            let mut interface = with_settings(facts(port)?, Target::Port(port));
            interface["peer"] = topology.ports[port].peer.map(facts).transpose()?.unwrap_or_default();
            interfaces.push(interface);
        }
        let own = driver.source["parameters"].entries().iter().map(|entry| {
            let given = self.job.defines.iter().rfind(|(name, _)| *name == entry.key).map(|(_, value)| value);
            (
                entry.key.clone(),
                given.or(instance.parameters.get(&entry.key)).unwrap_or(&entry.value).to_json(),
            )
        });
        let context = serde_json::json!({
            "node": device.name,
            "before": null,
            "role": topology.nodes[node].role.name(),
            "dir": device.node.directory(),
            "folder": driver.folder.as_ref().map(|folder| folder.to_string_lossy()),
            "interface": interfaces.first(),
            "interfaces": interfaces,
            "parameters": own.collect::<serde_json::Map<_, _>>(),
        });
        Ok(Renderer::new(with_settings(context, Target::Node(node))))
    }
}
