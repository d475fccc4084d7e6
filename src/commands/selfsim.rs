//! `selfsim`: whether linked devices behave like one larger device.

use std::path::PathBuf;

use wireproof_base::Verdict;
use wireproof_refine::{Chain, JOINED};

use super::refines::{Search, report};
use crate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof selfsim bridge Bridge --ports 3,3
  wireproof selfsim bridge Bridge --ports 2,2 -D MOBILE=1
  wireproof selfsim bridge StrictBridge --ports 3,3 --against Bridge
  wireproof selfsim bridge Bridge --ports 2,2 --property Unicast,Order")]
pub struct Args {
    /// A model file, or the name of a built-in
    model: PathBuf,
    /// An automaton whose one parameter is its number of ports
    automaton: String,
    /// The ports of each device. More than two make a chain
    #[arg(long, value_name = "A,B", value_delimiter = ',', required = true, value_parser = port)]
    ports: Vec<u32>,
    /// Link port I of a device to port J of the next [default: the last to the first]
    #[arg(long, value_name = "I,J", value_parser = link)]
    link: Option<(u32, u32)>,
    /// Compare the linked devices with another automaton, such as a more general model
    #[arg(long, value_name = "AUTOMATON", conflicts_with = "property")]
    against: Option<String>,
    #[command(flatten)]
    search: Search,
}

fn port(text: &str) -> Result<u32, String> {
    text.trim().parse().map_err(|_| "write whole numbers, as in 3,3".to_owned())
}

fn link(text: &str) -> Result<(u32, u32), String> {
    let (onward, back) = text.split_once(',').ok_or("write two ports, as in 3,1")?;
    Ok((port(onward)?, port(back)?))
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let (document, settings) = (crate::model::open(&args.model, options)?, args.search.settings(options)?);
    let chain = Chain { automaton: args.automaton, ports: args.ports, link: args.link };
    let observers = args.search.observers(&document)?;
    if !observers.is_empty() {
        return Ok(report(
            wireproof_refine::selfsim_property(&document, &chain, &observers, &settings)?,
            options,
        ));
    }
    let composed = chain.compose(&document)?;
    let whole = format!("{}({})", args.against.as_ref().unwrap_or(&chain.automaton), chain.free_ports());
    args.search.export(&composed, [JOINED, &whole], &settings)?;
    let outcome = wireproof_refine::selfsim(&document, &chain, args.against.as_deref(), &settings)?;
    Ok(report(vec![outcome], options))
}
