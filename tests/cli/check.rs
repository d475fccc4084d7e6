//! `check` as users meet it.

use serde_json::{Value, json};

use crate::support::{Outcome, Scratch, wireproof};

/// A lamp that goes off between 2 and 5 units after it is pressed, three times over.
pub const LAMP: &str = "const int LONGEST = 5;
int[0, 3] uses;
chan press;
process Lamp() {
    clock x;
    state Off, On { x <= LONGEST }, Broken;
    init Off;
    trans Off -> On { sync press?; assign x = 0; },
          On -> Off { guard x > 2; assign uses++; },
          On -> Broken { guard x > 7; };
}
process User() {
    state Here;
    init Here;
    trans Here -> Here { guard uses < 3; sync press!; };
}
system Lamp, User;
query \"it lasts\" A[] not Lamp.Broken;
query E<> uses == 2;
";

/// Far more states than any test waits for.
const ENDLESS: &str = "int[0, 30000] a, b, c;
automaton Count {
    internal one when a < 30000 { a++; }
    internal two when b < 30000 { b++; }
    internal three when c < 30000 { c++; }
}
system Count;
";

fn check(model: &str, rest: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("model.wp", model);
    scratch.wireproof([&["check", "model.wp"], rest].concat())
}

fn results(model: &str, rest: &[&str], code: i32) -> Vec<Value> {
    check(model, &[rest, &["--json"]].concat()).exits(code).json()["results"].as_array().unwrap().clone()
}

fn column(list: &[Value], key: &str) -> Value {
    list.iter().map(|item| item[key].clone()).collect()
}

#[test]
fn a_pass_names_its_queries_and_constants() {
    check(LAMP, &[])
        .exits(0)
        .says("pass  it lasts: A[] not Lamp.Broken")
        .says("states stored")
        .says("for LONGEST=5");
    check(LAMP, &["-D", "LONGEST=8"]).exits(1).says("fail  it lasts").says("Lamp On -> Broken");
}

#[test]
fn json_has_the_keys_of_the_contract() {
    let report = check(LAMP, &["--json"]).exits(0).json();
    assert_eq!((&report["verdict"], &report["constants"]), (&json!("pass"), &json!({ "LONGEST": 5 })));
    let [safe, reached] = &report["results"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&safe["query"], &safe["verdict"]), (&json!("A[] not Lamp.Broken"), &json!("pass")));
    assert_eq!((&safe["stats"]["stored"], &safe["stats"]["visited"]), (&json!(7), &json!(7)));
    assert_eq!(safe.get("trace"), Some(&Value::Null));
    assert_eq!(reached["trace"][1]["action"], "press");
    assert_eq!(reached["trace"][2]["changes"], json!(["uses = 1"]));
    assert_eq!(check("system Nobody;", &["--json"]).exits(2).json()["verdict"], "error");
}

#[test]
fn error_comes_before_fail_before_inconclusive_before_pass() {
    let queries = ["A[] uses < 4", "A<> uses == 3", "A[] uses < 1", "E<> nothing"];
    for (count, code) in [(1, 0), (2, 3), (3, 1), (4, 2)] {
        let asked = queries[..count].iter().flat_map(|query| ["-q", query]);
        let answers = results(LAMP, &Vec::from_iter(asked.chain(["--abstract", "x"])), code);
        assert_eq!(column(&answers, "verdict"), json!(["pass", "inconclusive", "fail", "error"][..count]));
    }
}

#[test]
fn an_unsupported_query_does_not_stop_the_others() {
    let scratch = Scratch::new();
    scratch.write("lamp.wp", LAMP);
    scratch.write("lamp.q", "\u{feff}// caf\u{e9}\r\nPr[<=10](<> Lamp.On)\r\n\r\nE<> Lamp.On\r\n");
    let outcome = scratch.wireproof(["check", "lamp.wp", "lamp.q"]).exits(2);
    outcome.says("a statistical query is not supported").says("lamp.q:2:1").says("pass  E<> Lamp.On");
}

#[test]
fn with_no_query_every_state_is_explored() {
    let answers = results(&LAMP[..LAMP.find("query").unwrap()], &[], 0);
    assert_eq!((answers.len(), &answers[0]["stats"]["discrete"]), (1, &json!(7)));
}

#[test]
fn traces_have_exact_times() {
    let answers = results(LAMP, &["-q", "E<> uses == 1 && Lamp.On && Lamp.x == 4"], 0);
    let trace = answers[0]["trace"].as_array().unwrap();
    assert_eq!(column(trace, "time"), json!([0.0, 0.0, 2.1, 2.1, 6.1]));
    assert_eq!(trace[4]["state"]["clocks"], json!(["Lamp.x = 4"]));
}

#[test]
fn the_shortest_trace_need_not_be_the_fastest() {
    let model = "clock x; process P() { state a, b, c, goal; init a;
        trans a -> goal { guard x >= 9; }, a -> b { guard x >= 1; }, b -> c {}, c -> goal {}; } system P;";
    for (kind, times) in [("shortest", json!([0.0, 9.0, 9.0])), ("fastest", json!([0.0, 1.0, 1.0, 1.0, 1.0]))]
    {
        let answers = results(model, &["-q", "E<> P.goal", "--trace", kind], 0);
        assert_eq!(column(answers[0]["trace"].as_array().unwrap(), "time"), times);
    }
}

#[test]
fn liveness_shows_a_lasso_and_extremes_show_bounds() {
    check(LAMP, &["-q", "Lamp.On --> Lamp.Off"]).exits(0);
    check(LAMP, &["-q", "A<> Lamp.On"]).exits(1).says("waits for ever");
    let blinking = "clock x; automaton P { location a while x <= 1; location b; internal tick in a when x == 1 { x = 0; } } system P;";
    check(blinking, &["-q", "A<> P.b"]).exits(1).says("t=1 *tick").says("repeats the marked steps");
    let answers = results(
        LAMP,
        &["-q", "sup{Lamp.On}: Lamp.x, uses", "-q", "inf{uses == 3}: Lamp.x", "-q", "sup: Lamp.x"],
        0,
    );
    assert_eq!(
        column(&answers, "bounds"),
        json!([["Lamp.x <= 5", "uses <= 2"], ["Lamp.x > 2"], ["Lamp.x is unbounded"]])
    );
}

#[test]
fn a_fault_is_an_error_with_its_place_and_its_trace() {
    for (update, message) in [
        ("n += 2", "the value 4 is out of the range 0 to 3"),
        ("list[++n] = 1", "the index 2 is out of the range 0 to 1"),
        ("list[0] = 1 / (1 - n++)", "division by zero"),
    ] {
        let model =
            format!("int[0, 3] n; int list[2];\nautomaton P {{ internal go {{ {update}; }} }}\nsystem P;");
        check(&model, &["-q", "A[] n < 4"]).exits(2).says(message).says("model.wp:2:");
        assert_eq!(results(&model, &["-q", "A[] n < 4"], 2)[0]["trace"].as_array().unwrap().len(), 4);
    }
}

#[test]
fn a_full_queue_is_inconclusive() {
    let model = "queue<bool, 2> q; automaton P { internal add { q.push(true); } } system P;";
    check(model, &["-q", "A[] q.len() <= 2"]).exits(3).says("full");
}

#[test]
fn a_limit_is_inconclusive_and_gives_the_figures_so_far() {
    for (limit, value) in [("--timeout", "1.5"), ("--max-memory", "8MB")] {
        for query in ["A[] a * 2 != 2 * b + 2 * c + 1", "sup: a + b + c", "a == 1 --> b + c >= 0 * a"] {
            let answer = &results(ENDLESS, &[limit, value, "-q", query], 3)[0];
            assert!(answer["message"].as_str().unwrap().contains(limit), "{answer}");
            assert!(answer["stats"]["stored"].as_u64() > Some(0), "{answer}");
        }
    }
}

#[test]
fn a_spurious_run_names_what_to_put_back() {
    check(LAMP, &["--abstract", "x,uses", "-q", "A[] not Lamp.Broken"]).exits(3).says("put back `x`");
    check(LAMP, &["--abstract", "uses", "-q", "A[] not Lamp.Broken"]).exits(0).says("abstraction of uses");
    check(LAMP, &["--abstract", "uses", "-q", "A[] not Lamp.On"]).exits(1).says("Lamp Off -> On");
    check(LAMP, &["--abstract", "uses", "-q", "A[] uses < 3"]).exits(2).says("needs `uses`");
    check(LAMP, &["--abstract", "usse"]).exits(2).says("no variable or clock `usse`");
}

#[test]
fn coverage_lists_what_never_runs() {
    let model = LAMP
        .replace("uses++", "count()")
        .replace("chan press;", "chan press; void count() {\nif (uses == 3) uses = 0; else uses++; }");
    let report = check(&model, &["--coverage", "--json"]).exits(0).json();
    let unused = column(report["unused"].as_array().unwrap(), "what");
    assert_eq!(unused, json!(["the branch in count()", "the edge On -> Broken of Lamp"]));
    check(LAMP, &["--coverage", "-D", "LONGEST=8", "-q", "E<> Lamp.On"])
        .exits(0)
        .says("every edge and branch runs");
}

#[test]
fn warnings_alone_are_a_pass() {
    check(LAMP, &["-D", "LONGEST=2", "-q", "A[] uses == 0"]).exits(0).says("warning: time lock");
    let spinning = "automaton P { urgent location a; internal spin; } system P;";
    check(spinning, &["-q", "A[] P.a"]).exits(0).says("warning: Zeno loop");
}

#[test]
fn a_model_that_cannot_start_proves_nothing() {
    let model = "clock x; automaton P { location a while x > 1; } system P;";
    check(model, &["-q", "A[] false"]).exits(2).says("the initial state of P breaks this invariant");
}

#[test]
fn labels_are_asked_of_tchecker_models() {
    let scratch = Scratch::new();
    scratch.write("m.tck", "system:s\nevent:e\nprocess:P\nlocation:P:a{initial: : labels: red}\nlocation:P:b{labels: green}\nedge:P:a:b:e\n");
    scratch.wireproof(["check", "m.tck", "--labels", "green"]).exits(0);
    scratch.wireproof(["check", "m.tck", "--labels", "red, green"]).exits(1);
    scratch
        .wireproof(["check", "m.tck", "--labels", "gren"])
        .exits(2)
        .says("no location has the label `gren`");
}

#[test]
fn ipv4ll_is_proved() {
    let report = wireproof(["check", "ipv4ll", "--json"]).exits(0).json();
    let queries = column(report["results"].as_array().unwrap(), "query").to_string();
    assert!(queries.contains("deadlock") && queries.contains("in_use"), "{queries}");
}

#[test]
fn on_a_slow_network_two_hosts_take_one_address() {
    let slow = wireproof(["check", "ipv4ll", "-D", "NETWORKS=4", "-D", "MAX_DELAY=4"]).exits(1);
    slow.says("Host(0).in_use = true").says("Host(1).in_use = true");
}
