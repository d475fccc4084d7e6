//! The minimal common topology (draft section 4.2): the smallest lab into which every case embeds.
//!
//! An embedding gives each node of a case its own node of the same role, and each link its own link of
//! the same quality. Smallest means the fewest nodes, and among those the fewest links, where an
//! interface on no link counts as one. The first is a matter of counting. The second is NP-hard, so the
//! search has a bound on its work, and says whether it finished.

mod search;

use std::collections::{BTreeMap, HashMap};

use wireproof_wire::Mac;

use crate::format::topology::{Link, Node, Port, PortId, Quality, Role, Topology};
use crate::run::Placement;
use search::{Edge, Graph};

#[derive(Debug)]
pub struct Plan {
    pub topology: Topology,
    /// One for each case, in their order.
    pub placements: Vec<Placement>,
    /// Links and unlinked interfaces.
    pub size: usize,
    /// No lab with this many nodes has a smaller size. The plan is proved minimal if the two are equal.
    pub lower_bound: usize,
}

/// What an edge stands for.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Link(Quality),
    Unlinked,
    Loopback,
}

/// Each link and unlinked interface of a topology, with its ports in the order of the edge's ends.
fn edges(topology: &Topology, labels: &mut Vec<Label>) -> Vec<(Edge, [PortId; 2])> {
    let links = topology.links.iter().map(|link| (link.ends, Label::Link(link.quality)));
    let loose = topology.ports.iter().enumerate().filter(|(_, port)| port.peer.is_none());
    let loose =
        loose.map(|(id, port)| ([id, id], if port.name == "lo" { Label::Loopback } else { Label::Unlinked }));
    let edge = |(ports, label): ([PortId; 2], Label)| {
        let known = labels.iter().position(|&known| known == label).unwrap_or_else(|| {
            labels.push(label);
            labels.len() - 1
        });
        (Edge { ends: ports.map(|port| topology.ports[port].node), label: known }, ports)
    };
    links.chain(loose).map(edge).collect()
}

pub fn plan(cases: &[&Topology]) -> Plan {
    let mut labels = Vec::new();
    let edges: Vec<_> = cases.iter().map(|case| edges(case, &mut labels)).collect();
    let graph = |(case, edges): (&&Topology, &Vec<(Edge, _)>)| {
        Graph::new(case.nodes.iter().map(|node| node.role).collect(), edges.iter().map(|&(edge, _)| edge))
    };
    let found = search::smallest(&cases.iter().zip(&edges).map(graph).collect::<Vec<_>>());

    let mut topology = Topology::default();
    let mut counts = BTreeMap::new();
    for &role in &found.roles {
        let number = counts.entry(role).and_modify(|count| *count += 1).or_insert(1);
        let stem = match role {
            Role::Dut => "DUT",
            Role::Tester => "Tester",
            Role::Switch => "Switch",
        };
        let name = format!("{stem}{number}");
        topology.nodes.push(Node { name, role, driver: None, capture: true, ports: Vec::new(), span: None });
    }
    let mut built: HashMap<Edge, Vec<[PortId; 2]>> = HashMap::new();
    let mut placements = Vec::new();
    for ((case, edges), nodes) in cases.iter().zip(edges).zip(found.maps) {
        let (mut ports, mut taken) = (vec![0; case.ports.len()], HashMap::new());
        for (edge, mut own) in edges {
            own.sort_by_key(|&port| nodes[case.ports[port].node]);
            let edge = Edge::new(edge.ends.map(|node| nodes[node]), edge.label);
            let (parallel, index) = (built.entry(edge).or_default(), taken.entry(edge).or_insert(0));
            if *index == parallel.len() {
                parallel.push(add_edge(&mut topology, edge, labels[edge.label]));
            }
            [ports[own[0]], ports[own[1]]] = parallel[*index];
            *index += 1;
        }
        placements.push(Placement { nodes, ports });
    }
    Plan { topology, placements, size: built.values().map(Vec::len).sum(), lower_bound: found.lower_bound }
}

fn add_edge(topology: &mut Topology, edge: Edge, label: Label) -> [PortId; 2] {
    let mut add_port = |node: usize| {
        let (id, own) = (topology.ports.len(), &mut topology.nodes[node].ports);
        let name = if label == Label::Loopback { "lo".into() } else { format!("eth{}", own.len()) };
        own.push(id);
        let mac = Mac::from_bits(0x0200_0000_0000 | id as u64);
        topology.ports.push(Port { node, name, mac, addresses: Vec::new(), mtu: None, peer: None });
        id
    };
    let Label::Link(quality) = label else { return [add_port(edge.ends[0]); 2] };
    let ends = edge.ends.map(add_port);
    topology.ports[ends[0]].peer = Some(ends[1]);
    topology.ports[ends[1]].peer = Some(ends[0]);
    topology.links.push(Link { ends, quality });
    ends
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::data::yaml::value;

    fn random_topology(random: &mut fastrand::Rng, most_nodes: usize, most_links: usize) -> Topology {
        let mut interfaces = vec![Vec::new(); random.usize(1..=most_nodes)];
        let mut links = Vec::new();
        for link in 0..random.usize(0..=most_links) {
            let [a, b] = [0; 2].map(|_| random.usize(..interfaces.len()));
            interfaces[a].push(format!("{{name: a{link}}}"));
            if random.u8(..8) > 0 && (a != b || random.u8(..4) == 0) {
                interfaces[b].push(format!("{{name: b{link}}}"));
                links.push(format!("{{node1: a{link}, node2: b{link}, delay: {}ms}}", random.u8(..5) / 4));
            }
        }
        let node = |(id, own): (usize, &Vec<String>)| {
            format!(
                "{{name: n{id}, role: {}, interfaces: [{}]}}",
                ["DUT", "DUT", "tester"][random.usize(..3)],
                own.join(",")
            )
        };
        let nodes: Vec<String> = interfaces.iter().enumerate().map(node).collect();
        Topology::read(&value(&format!("{{nodes: [{}], links: [{}]}}", nodes.join(","), links.join(","))))
            .unwrap()
    }

    fn assert_embeds(case: &Topology, common: &Topology, placement: &Placement) {
        assert_eq!(placement.nodes.iter().collect::<BTreeSet<_>>().len(), case.nodes.len());
        assert_eq!(placement.ports.iter().collect::<BTreeSet<_>>().len(), case.ports.len());
        for (node, &placed) in case.nodes.iter().zip(&placement.nodes) {
            assert_eq!(node.role, common.nodes[placed].role);
        }
        for (port, &placed) in case.ports.iter().zip(&placement.ports) {
            assert_eq!(placement.nodes[port.node], common.ports[placed].node);
            assert_eq!(port.peer.map(|peer| placement.ports[peer]), common.ports[placed].peer);
        }
        for link in &case.links {
            let placed =
                common.links.iter().find(|other| other.ends.contains(&placement.ports[link.ends[0]]));
            assert_eq!(placed.unwrap().quality, link.quality);
        }
    }

    /// The smallest size over every combination of every mapping.
    fn brute_force(
        cases: &[&Topology],
        roles: &[Role],
        labels: &mut Vec<Label>,
        have: &HashMap<Edge, usize>,
    ) -> usize {
        let Some((case, rest)) = cases.split_first() else { return have.values().sum() };
        let mut maps = vec![Vec::new()];
        for node in &case.nodes {
            let longer = |map: &Vec<usize>| {
                let free =
                    (0..roles.len()).filter(|place| roles[*place] == node.role && !map.contains(place));
                free.map(|place| [&map[..], &[place]].concat()).collect::<Vec<_>>()
            };
            maps = maps.iter().flat_map(longer).collect();
        }
        let size = |map: &Vec<usize>| {
            let (mut grown, mut need) = (have.clone(), HashMap::new());
            for (edge, _) in edges(case, labels) {
                let edge = Edge::new(edge.ends.map(|node| map[node]), edge.label);
                let need = need.entry(edge).and_modify(|count| *count += 1).or_insert(1);
                grown.entry(edge).and_modify(|count| *count = (*count).max(*need)).or_insert(1);
            }
            brute_force(rest, roles, labels, &grown)
        };
        maps.iter().map(size).min().unwrap()
    }

    #[test]
    fn small_plans_match_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let cases: Vec<Topology> =
                (0..random.usize(1..=3)).map(|_| random_topology(&mut random, 4, 6)).collect();
            let cases: Vec<&Topology> = cases.iter().collect();
            let plan = plan(&cases);
            let most =
                |role| vec![role; cases.iter().map(|case| case.with_role(role).count()).max().unwrap()];
            let roles = [most(Role::Dut), most(Role::Tester)].concat();
            let best = brute_force(&cases, &roles, &mut Vec::new(), &HashMap::new());
            assert_eq!((plan.topology.nodes.len(), plan.size, plan.lower_bound), (roles.len(), best, best));
            cases
                .iter()
                .zip(&plan.placements)
                .for_each(|(case, place)| assert_embeds(case, &plan.topology, place));
        }
    }

    #[test]
    fn a_search_that_gives_up_still_embeds_every_case_and_claims_no_proof() {
        let mut random = fastrand::Rng::with_seed(2);
        let cases: Vec<Topology> = (0..60).map(|_| random_topology(&mut random, 12, 20)).collect();
        let plan = plan(&cases.iter().collect::<Vec<_>>());
        cases
            .iter()
            .zip(&plan.placements)
            .for_each(|(case, place)| assert_embeds(case, &plan.topology, place));
        assert!(plan.lower_bound < plan.size);
    }
}
