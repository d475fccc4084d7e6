//! The built-in files are compiled into the binary, so a change to one must rebuild it.

fn main() {
    for folder in ["models", "suites", "drivers"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
