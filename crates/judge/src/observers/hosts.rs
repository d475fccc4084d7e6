//! The host table: which hosts are behind the port of each capture.

use std::path::{Path, PathBuf};

use wireproof_base::{Diagnostic, Diagnostics, Sources, Span, text};
use wireproof_wire::Mac;

use super::{Port, refusal};

/// The cells of a line, without the spaces and quotes around them.
fn cells(line: &str, separator: Option<char>) -> Vec<&str> {
    let mut quoted = false;
    let cells = line.split(|c: char| {
        quoted ^= c == '"';
        !quoted && separator.map_or(c.is_whitespace(), |separator| c == separator)
    });
    cells
        .map(|cell| cell.trim().trim_matches('"').trim())
        .filter(|cell| separator.is_some() || !cell.is_empty())
        .collect()
}

/// The ports that a cell of the table names: by its path from the table or from here, or else by the
/// file's own name.
fn named(ports: &[Port], folder: &Path, cell: &str) -> Vec<usize> {
    let file = PathBuf::from(cell.replace('\\', "/"));
    let same = |a: &Path, b: &Path| a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b));
    let bare = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let tests: [&dyn Fn(&Path) -> bool; 4] = [
        &|path| same(path, &folder.join(&file)),
        &|path| path == file || same(path, &file),
        &|path| path.file_name() == file.file_name(),
        &|path| bare(path).trim_end_matches(".gz") == bare(&file).trim_end_matches(".gz"),
    ];
    let mut found =
        tests.iter().map(|test| (0..ports.len()).filter(|&port| test(&ports[port].path)).collect());
    found.find(|found: &Vec<usize>| !found.is_empty()).unwrap_or_default()
}

/// Gives each port its hosts. The table has a header with the columns `file` and `mac`, separated by tabs,
/// commas, semicolons or spaces, and one line for each host.
pub fn read_hosts(table: &Path, ports: &mut [Port]) -> Result<(), Diagnostics> {
    let text = text::read(table).map_err(|cause| refusal(cause.to_string()))?;
    let error = |part: &str, message: String, help: &str| {
        let (mut sources, start) = (Sources::default(), part.as_ptr().addr() - text.as_ptr().addr());
        let span = Span::new(sources.add(table.display().to_string(), &*text), start..start + part.len());
        Diagnostics { sources, list: vec![Diagnostic::error(span, message).help(help)] }
    };
    let blank = |line: &str| line.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '"'));
    let mut lines = text.split(['\n', '\r']).filter(|line| !blank(line));
    let columns = |line: &str| {
        [Some('\t'), Some(','), Some(';'), None].into_iter().find_map(|separator| {
            let cells = cells(line.trim_start_matches(['#', ' ']), separator);
            let column = |name| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name));
            let count = cells.iter().filter(|cell| ["file", "mac"].contains(&&*cell.to_lowercase())).count();
            Some((separator, column("file")?, column("mac")?)).filter(|_| count == 2)
        })
    };
    let is_comment = |line: &str| line.trim_start().starts_with('#') || line.starts_with("sep=");
    // A header may itself be written as a comment, if no other follows.
    let plain = lines.clone().find(|line| !is_comment(line));
    let commented =
        || lines.clone().take_while(|line| is_comment(line)).filter(|line| columns(line).is_some()).last();
    let header = plain.filter(|line| columns(line).is_some()).or_else(commented).or(plain).unwrap_or(&text);
    let Some((separator, file, mac)) = columns(header) else {
        let message = "the first line must name the columns `file` and `mac`, once each".to_owned();
        return Err(error(header, message, "separate the columns with tabs"));
    };
    lines.find(|line| std::ptr::eq(*line, header));
    let folder = table.parent().unwrap_or(Path::new(""));
    let mut places = std::collections::HashMap::new();
    for line in lines.filter(|line| !is_comment(line)) {
        let row = cells(line, separator);
        let cell = |column: usize| row.get(column).copied().filter(|cell| !cell.is_empty());
        let (Some(file), Some(mac)) = (cell(file), cell(mac)) else {
            return Err(error(
                line,
                "this line lacks a file or a MAC address".to_owned(),
                "separate its columns as the header does",
            ));
        };
        let address = mac.split('#').next().unwrap_or(mac).parse::<Mac>();
        let address = address.map_err(|cause| error(mac, cause, "write one host on each line"))?;
        let port = match named(ports, folder, file)[..] {
            [port] => port,
            [] => {
                let help = "give every port's capture: the frames of a missing one would look invented";
                return Err(error(file, format!("`{file}` is not among the captures"), help));
            }
            _ => {
                return Err(error(
                    file,
                    format!("several captures are called `{file}`"),
                    "write its path from the table's folder",
                ));
            }
        };
        match places.insert(address, port) {
            None => ports[port].hosts.push(address),
            Some(other) if other == port => {}
            Some(other) => {
                let message = format!("{address} is already behind {}", ports[other].name);
                return Err(error(mac, message, "for a host that moves, record directions, as pcapng does"));
            }
        }
    }
    Ok(())
}
