//! Finds the test cases that the arguments of `run`, `plan` and `lint` name.

use std::path::PathBuf;

use include_dir::Dir;
use wireproof_base::Diagnostics;
use wireproof_suite::data::{Value, yaml};
use wireproof_suite::format::case::Overrides;
use wireproof_suite::format::catalog::{Builtins, Catalog};
use wireproof_suite::format::instance::Instance;
use wireproof_suite::format::selection::Selection;

use crate::builtin;
use crate::options::Options;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Test case files, folders of them, or the names of built-in suites
    #[arg(required = true, value_name = "SUITE")]
    suites: Vec<PathBuf>,

    /// Only the cases with this id, in which * stands for any text
    #[arg(long, value_name = "ID")]
    id: Vec<String>,

    /// Only the cases of this category, such as conformance
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    category: Vec<String>,

    /// Only the cases for this protocol
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    protocol: Vec<String>,

    /// Include the opt-in cases, which are slow
    #[arg(long)]
    all: bool,

    /// Take the I-th of N equal shares of the cases
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,

    /// Run each case once for each of these values of a parameter
    #[arg(long, value_name = "NAME=A,B", value_parser = sweep)]
    sweep: Vec<(String, Vec<Value>)>,
}

pub struct Selected {
    pub catalog: Catalog,
    pub overrides: Overrides,
    pub instances: Vec<Instance>,
    /// The opt-in cases that were left out.
    pub skipped: Vec<String>,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers =
        text.split_once('/').and_then(|(runner, of)| Some((runner.parse().ok()?, of.parse().ok()?)));
    numbers.filter(|&(runner, of)| (1..=of).contains(&runner)).ok_or("write it as I/N, with I from 1 to N")
}

fn sweep(text: &str) -> Result<(String, Vec<Value>), &'static str> {
    let (name, values) = text.split_once('=').ok_or("write it as NAME=A,B")?;
    Ok((name.trim().to_owned(), values.split(',').map(|value| Value::new(value.trim())).collect()))
}

/// A catalog that knows the built-in suites and drivers.
pub fn catalog() -> Catalog {
    fn files(folder: &Dir<'static>) -> Vec<(String, &'static str)> {
        let here = folder
            .files()
            .filter_map(|file| Some((file.path().to_str()?.replace('\\', "/"), file.contents_utf8()?)));
        here.chain(folder.dirs().flat_map(files)).collect()
    }
    Catalog::new(Builtins { suites: files(&builtin::SUITES), drivers: files(&builtin::DRIVERS) })
}

/// The values of `-D`. One in brackets is a list, and one in braces a map.
pub fn defines(options: &Options) -> Vec<(String, Value)> {
    let value = |text: &String| {
        let list = text.starts_with(['[', '{']).then(|| yaml::parse(text, None).ok()?.pop()).flatten();
        list.unwrap_or_else(|| Value::new(text))
    };
    options.defines.iter().map(|(name, text)| (name.clone(), value(text))).collect()
}

/// All that is wrong with some suites, test cases or drivers.
pub fn lint(paths: &[PathBuf], options: &Options) -> Diagnostics {
    let mut catalog = catalog();
    paths.iter().for_each(|path| catalog.add(path));
    catalog.instances(&Overrides { defines: defines(options), sweeps: Vec::new() });
    catalog.diagnostics()
}

impl Args {
    pub fn select(&self, options: &Options) -> anyhow::Result<Selected> {
        self.select_in(catalog(), &[], options)
    }

    /// `literals` are values for parameters, in which `$` is only a dollar sign. `-D` wins over them.
    pub fn select_in(
        &self,
        mut catalog: Catalog,
        literals: &[(String, Value)],
        options: &Options,
    ) -> anyhow::Result<Selected> {
        self.suites.iter().for_each(|path| catalog.add(path));
        let escaped = |value: &Value| Value::new(value.text().replace('$', "$$")).at(value.span);
        let given = literals.iter().map(|(name, value)| (name.clone(), escaped(value)));
        let overrides =
            Overrides { defines: given.chain(defines(options)).collect(), sweeps: self.sweep.clone() };
        let instances = catalog.instances(&overrides);
        catalog.check()?;
        if let Some((name, _)) =
            self.sweep.iter().find(|(name, _)| !catalog.cases.iter().any(|case| case.takes(name)))
        {
            anyhow::bail!("no test case has the parameter `{name}`");
        }
        let selection = Selection {
            ids: self.id.clone(),
            categories: self.category.clone(),
            protocols: self.protocol.clone(),
            all: self.all,
            shard: self.shard,
        };
        let (instances, skipped) = selection.apply(instances).map_err(anyhow::Error::msg)?;
        Ok(Selected { catalog, overrides, instances, skipped })
    }
}
