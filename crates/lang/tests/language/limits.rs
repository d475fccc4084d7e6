//! Beyond a limit comes a clear refusal, and never a crash or an endless load.

use crate::{IDLE, load, ok, parse, refused};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(line).collect()
}

#[test]
fn deep_nesting_is_refused() {
    let many = |text: &str| text.repeat(20_000);
    for text in [
        format!("int a = {}1;", many("(")),
        format!("int a = {}1;", many("!")),
        format!("int a = {}1;", many("1 - ")),
        format!("int a = {}1;", many("1 ? 1 : ")),
        format!("int a = {}1;", many("forall (i : bool) ")),
        format!("int a = {};", many("{")),
        format!("int a = b{};", many("[0]")),
        format!("{} a;", many("int[0, sum (i : ")),
        format!("{} a;", many("struct { ")),
        format!("{} a;", many("queue<")),
        format!("void f() {}", many("{")),
        format!("void f() {{ {} }}", many("if (1) ; else ")),
        format!("wire {}", many("{")),
    ] {
        refused("m.wp", &text, "nested deeper than the limit");
    }
    refused("m.xml", &many("<nta>"), "nested deeper than the limit");
    refused("m.xml", &many("<a b='/>'>"), "nested deeper than the limit");
    let tchecker = "system:s\nprocess:P\nlocation:P:l{initial: : invariant: ";
    refused("m.tck", &format!("{tchecker}{}}}", many("(")), "nested deeper than the limit");
}

#[test]
fn the_deepest_nesting_allowed_loads() {
    let calls = lines(4, |i| format!("int f{i}(int n) {{ return {}f{}(n); }}", "- ".repeat(250), i - 1));
    let text = format!(
        "int f0(int n) {{ return n; }} {calls} const int a = f4(7), b = {}1{};",
        "(".repeat(250),
        ")".repeat(250)
    );
    assert_eq!(ok(ok(parse("m.wp", &text)).globals()).constants["a"].1, [7]);
}

#[test]
fn long_chains_of_one_operator_load() {
    let text = format!(
        "int n; const int total = {}0; bool f() {{ return {}true; }} {IDLE}",
        "1 + ".repeat(20_000),
        "n > 0 && ".repeat(20_000)
    );
    assert_eq!(load("m.wp", &text).constants[0].value, 20_000);
}

#[test]
fn huge_models_are_refused() {
    for (text, expected) in [
        ("int a[2000000000];".to_owned(), "integers in one type"),
        ("int a[2000][2000][2000][2000][2000][2000][2000];".to_owned(), "integers in one type"),
        ("int a[600000], b[600000];".to_owned(), "integers in a state"),
        ("queue<int, 2000000000> q;".to_owned(), "integers in one type"),
        ("clock x[100000];".to_owned(), "clocks"),
        ("process P(int[0, 999] a, int[0, 999] b) { state s; init s; } system P;".to_owned(), "processes"),
        (
            format!("typedef int T0; {}", lines(99, |i| format!("typedef T{} T{i}[1];", i - 1))),
            "types within each other",
        ),
        (
            format!(
                "typedef int T0; {}",
                lines(40, |i| format!("typedef struct {{ T{} a, b; }} T{i};", i - 1))
            ),
            "limit",
        ),
        (
            format!("void f0() {{ }} {}", lines(2000, |i| format!("void f{i}() {{ f{}(); }}", i - 1))),
            "counted through calls",
        ),
        (
            format!("void f0() {{ }} {}", lines(60, |i| format!("void f{i}() {{ f{0}(); f{0}(); }}", i - 1))),
            "calls written out",
        ),
        (
            format!(
                "automaton A0 {{ }} {} system A40;",
                lines(40, |i| format!("automaton A{i} = compose {{ a = A{0}; b = A{0}; }};", i - 1))
            ),
            "processes",
        ),
        (
            format!(
                "process P(int[0, 9999] i) {{ {} state s; init s; }} system P;",
                lines(5000, |i| format!("typedef int T{i};"))
            ),
            "terms in a model",
        ),
        ("int f() { while (true) { } return 0; } const int n = f();".to_owned(), "may never end"),
        (
            "automaton A { output a(int32_t n); } automaton B = compose { a = A rename a(0) as b; };"
                .to_owned(),
            "a renaming tests",
        ),
        ("const int n = sum (i : int32_t) sum (j : int[0, i]) 1;".to_owned(), "terms in a model"),
    ] {
        refused("m.wp", &text, expected);
    }
}

#[test]
fn xml_entities_are_never_expanded() {
    let entities = lines(30, |i| format!("<!ENTITY e{i} \"&e{0};&e{0};\">", i - 1));
    refused(
        "m.xml",
        &format!("<!DOCTYPE nta [<!ENTITY e0 \"x\">{entities}]><nta>&e30;</nta>"),
        "may not declare XML entities",
    );
}
