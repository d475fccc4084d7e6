//! Starting, stopping and configuring devices, and their links.

use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::format::instance::Instance;
use crate::format::settings::{Settings, Target};
use crate::format::topology::{NodeId, Role, Topology};
use crate::run::{Outcome, Run};

const NODES: Shape =
    Shape::Short(&[Key::optional("node", Shape::List(&Shape::Node), "The nodes; by default every DUT")]);
const PORT: Shape =
    Shape::Short(&[Key::optional("port", Shape::Port, "The interface; by default the tester's")]);

pub(super) static START: Kind = Kind {
    key: "start",
    about: "Starts devices. One whose first mention is `start` is not started with the set-up",
    shape: NODES,
    effect: Effect::None,
    run: |run, arguments| {
        run.begin_action();
        for node in nodes(run.topology(), arguments)? {
            run.start(node)?;
        }
        Ok(())
    },
};

pub(super) static STOP: Kind = Kind {
    key: "stop",
    about: "Stops devices",
    shape: NODES,
    effect: Effect::Stimulus,
    run: |run, arguments| {
        run.begin_action();
        for node in nodes(run.topology(), arguments)? {
            run.stop(node)?;
        }
        run.stimulated();
        Ok(())
    },
};

pub(super) static CONFIGURE: Kind = Kind {
    key: "configure",
    about: "Changes settings, until `restore` or the end of the case",
    shape: Shape::Record(&[
        Key::required("set", Shape::Settings, "The neutral settings and their values"),
        Key::optional("node", Shape::Node, "The node; by default the DUT"),
        Key::optional("port", Shape::Port, "One interface, in place of a whole node"),
    ]),
    effect: Effect::Stimulus,
    run: configure,
};

pub(super) static RESTORE: Kind = Kind {
    key: "restore",
    about: "Returns every device to the baseline of the set-up",
    shape: Shape::Record(&[]),
    effect: Effect::Stimulus,
    run: |run, _| {
        run.begin_action();
        run.restore()?;
        run.note("restored the baseline");
        run.stimulated();
        Ok(())
    },
};

pub(super) static LINK_DOWN: Kind = Kind {
    key: "link-down",
    about: "Takes an interface down, so that the far end loses its carrier",
    shape: PORT,
    effect: Effect::Stimulus,
    run: |run, arguments| set_link(run, arguments, false),
};

pub(super) static LINK_UP: Kind = Kind {
    key: "link-up",
    about: "Brings an interface up again",
    shape: PORT,
    effect: Effect::Stimulus,
    run: |run, arguments| set_link(run, arguments, true),
};

fn nodes(topology: &Topology, arguments: &Value) -> Outcome<Vec<NodeId>> {
    Ok(match arguments.get("node") {
        Some(names) => names.items().iter().map(|name| topology.node(name)).collect::<Result<_, _>>()?,
        None => topology.with_role(Role::Dut).collect(),
    })
}

/// The nodes that the procedure starts before it ever stops them.
pub(crate) fn started_by_procedure(instance: &Instance) -> Vec<NodeId> {
    let (mut started, mut stopped) = (Vec::new(), Vec::new());
    let scope = instance.scope(|_| Ok(Value::default())).unwrap_or_default();
    for (kind, arguments) in instance.procedure().iter().flat_map(super::of_step) {
        if [START.key, STOP.key].contains(&kind.key)
            && let Ok(arguments) = NODES.resolve(arguments, &scope)
        {
            let named = nodes(&instance.topology, &arguments).unwrap_or_default();
            if kind.key == STOP.key {
                stopped.extend(named);
            } else {
                started.extend(named.into_iter().filter(|node| !stopped.contains(node)));
            }
        }
    }
    started
}

fn configure(run: &mut Run, arguments: &Value) -> Outcome {
    let topology = run.topology();
    let target = match arguments.get("port") {
        Some(port) => Target::Port(topology.port(port)?),
        None => Target::Node(topology.node_or_dut(arguments)?),
    };
    let mut settings: Settings = run.settings.clone();
    for entry in arguments["set"].entries() {
        let (name, value) = run.instance.vocabulary().typed(entry)?;
        settings.set(topology, target, &name, value);
    }
    run.begin_action();
    run.configure(target.node(topology), settings)?;
    run.note(format!("configured {} with {}", topology.nodes[target.node(topology)].name, arguments["set"]));
    run.stimulated();
    Ok(())
}

fn set_link(run: &mut Run, arguments: &Value, up: bool) -> Outcome {
    let port = run.topology().port_or_tester(arguments)?;
    run.begin_action();
    run.set_link(port, up)?;
    run.note(format!("{} is {}", run.topology().label(port), if up { "up" } else { "down" }));
    run.stimulated();
    Ok(())
}
