//! `wireproof plan`: the smallest topology that serves all the test cases.

use serde_json::json;
use wireproof_base::Verdict;
use wireproof_report::terminal;
use wireproof_suite::format::instance::Instance;
use wireproof_suite::plan::{Plan, plan};
use wireproof_suite::run::Placement;

use crate::cases;
use crate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof plan ospf bgp
  wireproof plan ./cases --category conformance --json")]
pub struct Args {
    #[command(flatten)]
    cases: cases::Args,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let instances = args.cases.select(options)?.instances;
    let plan = plan(&instances.iter().map(|instance| &instance.topology).collect::<Vec<_>>());
    let (topology, minimal) = (plan.topology.describe(|_| Vec::new()), plan.size == plan.lower_bound);
    let mappings =
        instances.iter().zip(&plan.placements).map(|(case, place)| (&case.id, mapping(case, place, &plan)));
    if options.json {
        let object = |pairs: Pairs| pairs.into_iter().collect::<serde_json::Value>();
        let results = mappings.map(|(id, [nodes, ports])| json!({ "test-id": id, "nodes": object(nodes), "interfaces": object(ports) }));
        terminal::json(&json!({
            "verdict": Verdict::Pass, "minimal": minimal, "size": plan.size, "lower-bound": plan.lower_bound,
            "topology": topology, "results": results.collect::<Vec<_>>(),
        }));
        return Ok(Verdict::Pass);
    }
    let mut lines = vec![format!(
        "nodes: {}",
        topology.nodes.iter().map(|node| &*node.name).collect::<Vec<_>>().join(", ")
    )];
    lines.extend(topology.links.iter().map(|link| {
        format!("link:  {} - {}  {}", link.ends[0], link.ends[1], link.quality).trim_end().to_owned()
    }));
    for (id, [nodes, ports]) in mappings {
        let bare = nodes
            .iter()
            .filter(|(node, _)| ports.iter().all(|(port, _)| port.split(':').next() != Some(node)));
        let pairs: Vec<String> =
            ports.iter().chain(bare).map(|(own, placed)| format!("{own} -> {placed}")).collect();
        lines.push(format!("{id}: {}", pairs.join(", ")));
    }
    terminal::line(lines.join("\n"));
    let proof = match plan.size - plan.lower_bound {
        0 => "proved minimal".to_owned(),
        spare => format!("the fewest nodes, but not proved minimal: up to {spare} fewer links might do"),
    };
    let count = |number: usize, what: &str| format!("{number} {what}{}", if number == 1 { "" } else { "s" });
    let [nodes, links, cases] =
        [(topology.nodes.len(), "node"), (topology.links.len(), "link"), (instances.len(), "case")]
            .map(|(n, what)| count(n, what));
    terminal::verdict(Verdict::Pass, format_args!("{nodes} and {links} serve {cases}; {proof}"));
    Ok(Verdict::Pass)
}

type Pairs = Vec<(String, String)>;

/// Each node and each interface of a case, with its place in the plan.
fn mapping(case: &Instance, placement: &Placement, plan: &Plan) -> [Pairs; 2] {
    let (own, common) = (&case.topology, &plan.topology);
    let nodes = own
        .nodes
        .iter()
        .zip(&placement.nodes)
        .map(|(node, &placed)| (node.name.clone(), common.nodes[placed].name.clone()));
    let ports =
        placement.ports.iter().enumerate().map(|(port, &placed)| (own.label(port), common.label(placed)));
    [nodes.collect(), ports.collect()]
}
