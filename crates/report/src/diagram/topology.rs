//! The network of a test case as a diagram.

use std::collections::HashMap;

use super::{Arrow, Diagram, Label, Node, Style};
use crate::run::Topology;

impl Diagram {
    /// Nodes list their addresses, links name their ends, and devices under test stand out.
    pub fn of_topology(title: &str, topology: &Topology) -> Diagram {
        let mut diagram = Diagram { title: title.to_owned(), ..Diagram::default() };
        let mut owners = HashMap::new();
        for (number, node) in topology.nodes.iter().enumerate() {
            let driver = node.driver.as_ref().map_or(String::new(), |driver| format!(" ({driver})"));
            let mut labels = vec![Label::new(Style::Note, format!("{}{driver}", node.role))];
            for interface in &node.interfaces {
                owners.insert(format!("{}:{}", node.name, interface.name), number);
                let addresses = interface.addresses.iter();
                labels.extend(
                    addresses
                        .map(|address| Label::new(Style::Update, format!("{} {address}", interface.name))),
                );
            }
            diagram.nodes.push(Node {
                name: node.name.clone(),
                prominent: node.role == "DUT",
                labels,
                ..Node::default()
            });
        }
        for link in &topology.links {
            let [Some(&from), Some(&to)] = link.ends.each_ref().map(|end| owners.get(end)) else { continue };
            let mut labels = Vec::from(link.ends.each_ref().map(|end| Label::new(Style::Action, end)));
            labels.extend((!link.quality.is_empty()).then(|| Label::new(Style::Guard, &link.quality)));
            diagram.arrows.push(Arrow { from, to, via: Vec::new(), labels });
        }
        diagram
    }
}
