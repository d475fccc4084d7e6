#![no_main]

use wireproof_lang::Document;

const MODEL: &str = "typedef int[0, 2] id_t; int n, v[id_t]; struct { bool b; } r;
    process P(const id_t i) { clock x; int f(int k) { return k; } state a, cs; init a; } system P;";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let document = Document::parse("model.xta", MODEL, |_| None).expect("the model is right");
    let diagnostics =
        document.with_query_text("model.q", text).map_or_else(|errors| errors, |document| document.lint());
    std::hint::black_box(diagnostics.to_string());
});
