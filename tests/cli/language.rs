//! `lint`, `show`, and the MODEL argument.

use crate::support::{Scratch, repository, wireproof};

const DOOR: &str = r#"
const int OPEN_TIME = 5;
const int SPARE = 1;
automaton Door {
    clock x;
    location Shut, Open must("</text><script>", "close soon") x <= OPEN_TIME;
    input push in Shut -> Open { x = 0; }
    output close in Open -> Shut when x > 1 && x < OPEN_TIME;
}
system Door;
"#;

#[test]
fn lint_passes_with_warnings_and_places_them() {
    let scratch = Scratch::new();
    scratch.write("door.wp", DOOR);
    scratch
        .wireproof(["lint", "door.wp"])
        .exits(0)
        .says("`SPARE` is never used")
        .says("door.wp:3:11")
        .says("1 warning");
    let json = scratch.wireproof(["lint", "--json", "door.wp"]).exits(0).json();
    assert_eq!(
        (&json["verdict"], &json["results"][0]["diagnostics"][0]["place"]["line"]),
        (&"pass".into(), &3.into())
    );
}

#[test]
fn lint_reports_every_file_of_a_folder_with_its_queries() {
    let scratch = Scratch::new();
    scratch.write("models/a.wp", DOOR.replace("x = 0", "y = 0"));
    scratch.write("models/deep/b.wp", DOOR);
    scratch.write("models/deep/b.q", "E<> Door.Opne\n");
    scratch.write("models/junit.xml", "<testsuites/>");
    let outcome = scratch.wireproof(["lint", "models"]).exits(2);
    let outcome =
        outcome.says("`y` is not declared").says("{ y = 0; }").says("b.q:1:10").says("did you mean `Open`?");
    assert_eq!(outcome.stdout.lines().count(), 2, "{outcome:?}");
}

#[test]
fn a_wrong_override_or_model_name_is_an_error_with_a_hint() {
    let scratch = Scratch::new();
    scratch.write("door", DOOR);
    scratch.wireproof(["lint", "door", "-D", "OPEN_TIME=9"]).exits(0);
    scratch.wireproof(["lint", "door", "-D", "open_time=9"]).exits(2).says("did you mean `OPEN_TIME`?");
    scratch.wireproof(["lint", "door", "-D", "OPEN_TIME=9s"]).exits(2).says("not a number");
    scratch.wireproof(["show", "window"]).exits(2).says("neither a file nor a built-in model");
    scratch.wireproof(["show", "./window.wp"]).exits(2).says("cannot read ./window.wp");
}

#[test]
fn every_built_in_model_is_clean_and_can_be_drawn() {
    for entry in std::fs::read_dir(repository("models")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".wp") else { continue };
        assert_eq!(wireproof(["lint".into(), repository("models").join(&file)]).exits(0).stderr, "");
        wireproof(["show", name]).exits(0).says("</svg>");
    }
}

#[test]
fn show_keeps_names_as_text_and_never_replaces_its_input() {
    let scratch = Scratch::new();
    scratch.write("door.wp", DOOR);
    scratch.wireproof(["show", "door.wp", "Door", "--out", "pictures/door.svg"]).exits(0);
    let svg = std::fs::read_to_string(scratch.path().join("pictures/door.svg")).unwrap();
    for text in
        [">Shut<", ">input push<", "x &gt; 1 &amp;&amp; x &lt; OPEN_TIME", "&lt;/text&gt;&lt;script&gt;"]
    {
        assert!(svg.contains(text), "no {text} in {svg}");
    }
    assert_eq!(svg.matches("<polygon").count(), 2);
    scratch.wireproof(["show", "door.wp", "Window"]).exits(2).says("it has Door");
    scratch.wireproof(["show", "door.wp", "--out", "./door.wp"]).exits(2).says("would replace");
}

#[test]
fn show_uses_the_coordinates_of_an_uppaal_file() {
    let scratch = Scratch::new();
    let template = r#"<name>P</name><location id="a" x="-40" y="72"/><init ref="a"/>
        <transition><source ref="a"/><target ref="a"/><nail x="17" y="33"/><nail x="17" y="90"/></transition>"#;
    scratch.write("p.xml", format!("<nta><template>{template}</template><system>system P;</system></nta>"));
    scratch
        .wireproof(["show", "p.xml"])
        .exits(0)
        .says(r#"cx="-40.0" cy="72.0""#)
        .says("L17.0 33.0L17.0 90.0");
}

#[test]
fn show_draws_the_topology_of_a_test_case() {
    let case = repository("suites/ipv4ll/1-clean-claim.yaml");
    let svg = wireproof([std::path::Path::new("show"), &case]).exits(0).stdout;
    assert_eq!(svg.matches(r#"stroke-width="2.5""#).count(), 1, "one device under test in {svg}");
    assert!(svg.contains("<path") && !svg.contains("<polygon"), "{svg}");
}

/// The examples build on each other, so together they are one model.
#[test]
fn the_examples_of_the_language_reference_load_and_pass() {
    let page = std::fs::read_to_string(repository("docs/models.md")).unwrap();
    let examples: Vec<&str> =
        page.split("```wp\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(examples.len() >= 5);
    let scratch = Scratch::new();
    scratch.write("all.wp", examples.concat());
    scratch.wireproof(["lint", "all.wp"]).exits(0);
    scratch.wireproof(["check", "all.wp"]).exits(0);
}

/// Each function runs once in the loader, for a constant, and once in the search, on a variable.
#[test]
fn a_search_computes_what_the_loader_computes() {
    let bodies = [
        "int j = n++; int k = ++n; return n * 100 + j * 10 + k;",
        "int a, b; (n == 1 ? b : a) = 5; a <<= n; return a - b;",
        "int v[3] = { n, 2, 3 }; swap(v[0], v[n]); return v[0] * 100 + v[1] * 10 + v[2];",
        "int t; for (int i = 0; i < 9; i++) { if (i == n) continue; if (i == n + 3) break; t += i; } return t;",
        "do n += 2; while (n < 3); return sum (i : int[0, 3]) (i < n) * i;",
        "Pair p = { n, true }; p = n > 0 ? Pair{ p.a + 1, !p.b } : flip(p); p = flip(p); return p.a * 10 + p.b;",
        "bool b = n; return b + (flip(Pair{ n, b }) == Pair{ -1, false }) * 2 + (n <? 1) * 4 + -n % 2;",
        "queue<Pair, 3> q[2]; for (i : int[0, 2]) q[n % 2].push(Pair{ i, i == n }); q[n % 2].remove(n);
         q[n % 2].push(q[n % 2].pop()); return q[n % 2].head().a * 10 + q[0].len() + q[1].contains(Pair{ 0, false });",
    ];
    let mut text = "typedef struct { int a; bool b; } Pair; int[0, 2] given; int result[8];
        void swap(int &a, int &b) { int c = a; a = b; b = c; } Pair flip(Pair p) { return { -p.a, !p.b }; }\n"
        .to_owned();
    let mut calls = String::new();
    for (i, body) in bodies.iter().enumerate() {
        text += &format!(
            "int f{i}(int n) {{ {body} }} const int KNOWN{i}[3] = {{ f{i}(0), f{i}(1), f{i}(2) }};\n"
        );
        text += &format!("query A[] Run.Done imply result[{i}] == KNOWN{i}[given];\n");
        calls += &format!("result[{i}] = f{i}(given);");
    }
    text += &format!(
        "automaton Run {{ location Pick, Ready, Done; internal pick(int[0, 2] n) in Pick -> Ready {{ given = n; }}
             internal run in Ready -> Done {{ {calls} }} }}
         system Run; query E<> Run.Done && given == 2;"
    );
    let scratch = Scratch::new();
    scratch.write("both.wp", text);
    scratch.wireproof(["check", "both.wp"]).exits(0);
}
