//! The tutorial's commands, run as they stand on the page, must print what the page shows.

use std::path::Path;
use std::process::Command;

use crate::support::{BINARY, Outcome, Scratch, cannot_run, repository};

/// The page's fenced blocks, each with its language.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// The parts of a block that must be found as they are: its lines, split where `...` leaves something out.
fn quotations(block: &str) -> impl Iterator<Item = &str> {
    block.lines().flat_map(|line| line.split("...")).map(str::trim).filter(|part| !part.is_empty())
}

#[test]
fn the_excerpts_are_from_the_example() {
    let page = std::fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let files = std::fs::read_dir(repository("examples/vrrp")).unwrap();
    let example: String =
        files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
    for (_, block) in blocks(&page).into_iter().filter(|(language, _)| !["sh", "text"].contains(language)) {
        quotations(block).for_each(|part| assert!(example.contains(part), "the example lacks `{part}`"));
    }
}

/// Each `sh` block is one command. The `text` block after it shows its output, down to the verdict.
#[test]
fn the_commands_print_what_the_page_shows() {
    if wireproof_lab::find_program("keepalived").is_none() {
        return cannot_run("keepalived is not installed");
    }
    let scratch = Scratch::new();
    Outcome::of(Command::new("cp").arg("-r").arg(repository("examples")).arg(scratch.path())).exits(0);
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let page = std::fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let blocks = blocks(&page);
    let commands: Vec<_> = blocks.iter().enumerate().filter(|(_, (language, _))| *language == "sh").collect();
    assert!(commands.len() >= 4);
    for (index, (_, command)) in commands {
        let (language, shown) = blocks[index + 1];
        assert_eq!(language, "text", "the page shows no output of {command}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", command]).env("PATH", &path).current_dir(scratch.path());
        let fails = shown.lines().last().unwrap().starts_with("fail");
        quotations(shown).fold(Outcome::of(&mut shell).exits(fails.into()), Outcome::says);
    }
}

#[test]
fn a_generated_suite_finds_the_files_that_its_base_names() {
    let scratch = Scratch::new();
    Outcome::of(Command::new("cp").arg("-r").arg(repository("examples/vrrp")).arg(scratch.path())).exits(0);
    let base = std::fs::read_to_string(scratch.path().join("vrrp/suite.yaml")).unwrap();
    scratch.write("vrrp/suite.yaml", format!("# déjà vu\ndriver: 'keepalived.yaml'\ntester: frr\n{base}"));
    scratch.wireproof(["gen", "vrrp/vrrp.wp", "--base", "vrrp/suite.yaml", "--out", "a/b"]).exits(0);
    let written = std::fs::read_to_string(scratch.path().join("a/b/suite.yaml")).unwrap();
    assert!(written.contains("driver: \"../../vrrp/keepalived.yaml\"\ntester: frr\n"), "{written}");
    scratch.wireproof(["lint", "a/b"]).exits(0);
}
