//! `wireproof init`: a small project that runs as it is. No file that exists is ever changed.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use wireproof_base::Verdict;
use wireproof_report::terminal;

use crate::options::Options;

const README: &str = "README.md";
const FILES: [(&str, &str); 5] = [
    ("arp.wp", include_str!("init/arp.wp")),
    ("cases/reply.yaml", include_str!("init/reply.yaml")),
    ("cases/suite.yaml", include_str!("init/suite.yaml")),
    ("drivers/kernel.yaml", include_str!("init/kernel.yaml")),
    (README, include_str!("init/README.md")),
];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof init my-protocol
  wireproof init")]
pub struct Args {
    /// The project's folder, which is made if need be
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    // A link that leads nowhere is in the way too.
    let (taken, free): (Vec<_>, Vec<_>) =
        FILES.into_iter().partition(|(name, _)| args.dir.join(name).symlink_metadata().is_ok());
    // The project runs without its README, so a repository keeps its own.
    let clashes: Vec<&str> = taken.iter().map(|&(name, _)| name).filter(|&name| name != README).collect();
    ensure!(
        clashes.is_empty(),
        "{} already has {}, so nothing was written; name a new folder",
        args.dir.display(),
        clashes.join(", ")
    );
    let paths: Vec<PathBuf> = free.iter().map(|(name, _)| args.dir.join(name)).collect();
    for folder in paths.iter().filter_map(|path| path.parent()) {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    for (path, (_, text)) in paths.iter().zip(&free) {
        let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }

    let shown: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    if options.json {
        terminal::json(&serde_json::json!({ "verdict": Verdict::Pass, "files": shown }));
    } else {
        shown.iter().for_each(|path| terminal::line(format_args!("wrote {path}")));
        taken
            .iter()
            .for_each(|(name, _)| terminal::line(format_args!("kept  {}", args.dir.join(name).display())));
        let place =
            if args.dir == Path::new(".") { "Now".into() } else { format!("In {},", args.dir.display()) };
        terminal::line(format_args!("\n{place} try:\n  wireproof check arp.wp\n  wireproof run cases"));
    }
    Ok(Verdict::Pass)
}
