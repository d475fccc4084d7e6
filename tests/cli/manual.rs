//! The README and the manual say what the program does.

use std::path::PathBuf;

use crate::support::{Scratch, repository, wireproof};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let pages = pages.chain(["README.md", "CHANGELOG.md"].map(repository));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The arguments of each `wireproof` command in a page's shell blocks.
fn commands(page: &str) -> Vec<Vec<String>> {
    let blocks =
        page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap().replace("\\\n", ""));
    let arguments = |line: &str| {
        let line = line.strip_prefix("wireproof ").or(line.strip_prefix("cargo run --release -- "))?;
        let words = shell_words::split(line).unwrap().into_iter();
        Some(words.take_while(|word| ![">", "<", "|", "&&"].contains(&word.as_str())).collect())
    };
    blocks.flat_map(|block| block.lines().filter_map(arguments).collect::<Vec<_>>()).collect()
}

/// Every command is one that the program accepts. Those that need no lab and no file of the reader's are also
/// run; the lab tests run the others.
#[test]
fn the_commands_work() {
    let mut ran = 0;
    for (path, page) in pages() {
        let scratch = Scratch::new();
        for mut arguments in commands(&page) {
            let is_missing = |word: &String| {
                let names_file = word.contains(['.', '/']) && !word.contains([' ', '=']) || word == "cases";
                names_file
                    && !word.ends_with(".html")
                    && !word.ends_with(".svg")
                    && !scratch.path().join(word).exists()
            };
            let needs_more =
                ["run", "doctor", "sim"].contains(&arguments[0].as_str()) || arguments.iter().any(is_missing);
            let rest: &[&str] = match needs_more {
                true => &["--help"],
                false if arguments.iter().any(|word| word == "--timeout") => &[],
                false => &["--timeout", "2"],
            };
            arguments.extend(rest.iter().map(ToString::to_string));
            let outcome = scratch.wireproof(&arguments);
            assert!([0, 1, 3].contains(&outcome.code), "{}: {arguments:?}: {outcome:?}", path.display());
            ran += usize::from(!needs_more);
        }
    }
    assert!(ran >= 10, "only {ran} commands were run");
}

#[test]
fn the_links_lead_somewhere() {
    for (path, page) in pages() {
        let prose: String =
            page.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2)).collect();
        for target in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let found = target.is_empty() || target.contains("://") || path.with_file_name(target).exists();
            assert!(found, "{}: {target}", path.display());
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    for (path, _) in pages().iter().filter(|(path, _)| path.parent().unwrap().ends_with("docs")) {
        assert!(
            readme.contains(&format!("(docs/{})", path.file_name().unwrap().display())),
            "{}",
            path.display()
        );
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    let help = wireproof(["--help"]).exits(0).stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names: Vec<&str> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert!(names.len() > 10, "{names:?}");
    for name in names {
        wireproof([name, "--help"]).exits(0).says("Example").says(&format!("wireproof {name}"));
    }
}
