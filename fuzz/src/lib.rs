//! What the fuzz targets share.

use wireproof_lang::Document;

/// Takes a text through parsing, typing and the rendering of its diagnostics.
pub fn load(name: &str, text: &str) {
    // An import by path would read this machine's files.
    if text.matches("import").count() != text.matches("import \"fifo\"").count() {
        return;
    }
    let diagnostics =
        Document::parse(name, text, |_| None).map_or_else(|errors| errors, |document| document.lint());
    std::hint::black_box(diagnostics.to_string());
}
