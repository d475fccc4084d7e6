//! Models written to trip one part of `check` each, in ways that random models seldom do.

use wireproof_base::Verdict::{self, Error, Fail, Inconclusive, Pass};
use wireproof_verify::{Answer, Reduction, Settings, TraceKind, check};

use crate::compare::load;

fn answer(text: &str, query: &str, settings: &Settings) -> Answer {
    let model = load("case.wp", text, &[query]).unwrap_or_else(|error| panic!("{error}"));
    check(&model, &model.queries, settings).unwrap_or_else(|error| panic!("{}", error.message)).remove(0)
}

/// Checks with no reduction, and with all of them from the first state on, and gives the last answer.
#[track_caller]
fn is(verdict: Verdict, query: &str, text: &str) -> Answer {
    let [plain, reduced] = [Vec::new(), Reduction::ALL.to_vec()]
        .map(|reductions| answer(text, query, &Settings { reductions, warm_up: 0, ..Settings::default() }));
    assert_eq!((plain.verdict, reduced.verdict), (verdict, verdict), "{plain:?}\n{reduced:?}");
    assert_eq!(plain.bounds, reduced.bounds);
    assert!(!format!("{plain:?}{reduced:?}").contains("internal error"), "{plain:?}\n{reduced:?}");
    reduced
}

/// The query fails on the model, and so cannot pass without `name`.
#[track_caller]
fn still_no_pass_without(name: &str, query: &str, text: &str) {
    is(Fail, query, text);
    let answer = answer(text, query, &Settings { abstracted: vec![name.to_owned()], ..Settings::default() });
    assert!(matches!(answer.verdict, Fail | Inconclusive), "{answer:?}");
}

#[test]
fn an_invariant_that_contradicts_itself_is_never_entered() {
    is(
        Fail,
        "E<> P.b",
        "clock x; process P() { state a, b { x < 2 && x >= 2 }; init a; trans a -> b {}; } system P;",
    );
}

#[test]
fn an_urgent_edge_cannot_wait_for_a_clock() {
    let rules =
        [("urgent output go;", "input go when x >= 2;"), ("output go when x >= 2;", "urgent input go;")];
    for ((sender, receiver), channel) in rules.into_iter().zip(["", "broadcast chan go;"]) {
        let text = format!(
            "clock x; {channel} automaton A {{ {sender} }} automaton B {{ {receiver} }} system A, B;"
        );
        let model = load("case.wp", &text, &["A[] x < 1"]).unwrap();
        let refusal = check(&model, &model.queries, &Settings::default()).unwrap_err();
        assert!(refusal.message.contains("cannot test a clock, since `go` is urgent"), "{}", refusal.message);
    }
}

#[test]
fn a_guard_tests_its_data_before_its_clocks() {
    let model = |guard| {
        format!(
            "clock x; int[0, 2] i = 2; int limit[2];
            process P() {{ state a {{ x <= 3 }}, b; init a; trans a -> b {{ guard {guard}; }}; }} system P;"
        )
    };
    is(Fail, "A[] not deadlock", &model("x <= limit[i] && i < 2"));
    is(Error, "E<> P.b", &model("x > 5 && limit[i] == 0"));
}

#[test]
fn a_guard_that_a_committed_location_overrules_does_not_fault() {
    let text = "int zero;
        process P() { state a; commit a; init a; }
        process Q() { state a; init a; trans a -> a { guard 1 / zero > 0; }; } system P, Q;";
    is(Fail, "A[] not deadlock", text);
}

#[test]
fn a_clock_grows_for_ever_through_loops_and_copies() {
    let model = |invariant, edges| {
        format!(
            "clock x, y, z; process P() {{ state a {{ {invariant} }}, b; urgent b; init a; trans {edges}; }} system P;"
        )
    };
    for (invariant, edges) in [
        ("y <= 1", "a -> a { assign y = 0; }, a -> b {}"),
        ("y < 1", "a -> a { guard y > 0; assign y = 0; }, a -> b { guard x - z < 1; }"),
        ("y <= 1", "a -> a { assign y = 0, x = 0; }, a -> b { assign x = z; }"),
        ("y <= 0", "a -> a { assign x = x + 1; }, a -> b {}"),
    ] {
        assert_eq!(is(Pass, "sup{P.b}: x", &model(invariant, edges)).bounds, ["x is unbounded"], "{edges}");
    }
}

#[test]
fn a_clock_that_a_counted_loop_bounds_is_not_unbounded() {
    let text = "clock x, y; int[0, 700] n;
        process P() { state a { y < 3 }; init a; trans a -> a { guard n < 700; assign y = 0, n++; }; } system P;";
    assert_eq!(is(Pass, "sup: x", text).bounds, ["x < 2103"]);
    assert_eq!(
        is(Pass, "inf{n == 700}: x", &text.replace("n < 700", "n < 700 && y > 1")).bounds,
        ["x > 700"]
    );
}

/// `owner` starts as 0, which is also the identity of a process. Each query depends on that.
#[test]
fn symmetry_sees_every_use_of_a_starting_identity() {
    for (guard, update, query) in [
        ("(held ? spare : owner) == id", "held = held", "E<> exists (i : id_t) P(i).b"),
        ("either() == id", "held = held", "E<> exists (i : id_t) P(i).b"),
        ("true", "held = held", "E<> exists (i : id_t) P(i).b && either() == i"),
        ("c[id] > 1", "c[owner] = 0", "E<> exists (i : id_t) P(i).b && c[i] < 1"),
        ("c[owner] > 1", "held = held", "E<> exists (i : id_t) P(i).b && c[i] > 1"),
    ] {
        let text = format!(
            "typedef int[0, 2] id_t; id_t owner, spare; bool held; clock c[id_t];
            id_t either() {{ if (held) return spare; return owner; }}
            process P(const id_t id) {{
                state a, b, d; init a;
                trans a -> b {{ guard {guard}; assign {update}; }},
                      b -> d {{ assign owner = id, spare = id, held = owner == id; }};
            }}
            system P;"
        );
        is(Pass, query, &text);
    }
}

#[test]
fn symmetry_keeps_the_order_of_a_broadcast() {
    let text = "typedef int[1, 3] id_t; int[0, 3] last; broadcast chan all;
        process P(const id_t id) { state a, b; init a; trans a -> a { sync all?; assign last = id; }, a -> b { guard last == 0; }; }
        process S() { state a, b; init a; trans a -> b { sync all!; }; } system P, S;";
    for id in 1..=3 {
        is(Pass, &format!("E<> last == {id}"), text);
    }
    is(Pass, "A[] forall (i : id_t) last == i imply P(i).a", text);
}

#[test]
fn a_dropped_subscript_does_not_make_a_channel_urgent() {
    let text = "int[0, 1] v; clock x; urgent chan u[2];
        process P() { state a, b; init a; trans a -> b { sync u[v]!; }, b -> b { assign v = 1; }; }
        process Q() { state a, b; init a; trans a -> b { sync u[1]?; }; } system P, Q;";
    still_no_pass_without("v", "A[] P.b || x < 1", text);
}

#[test]
fn a_dropped_guard_hides_no_deadlock() {
    let receiver = "bool on = true; int[0, 1] n; broadcast chan all;
        process P() { state a; init a; trans a -> a { sync all!; }; }
        process Q() { state a, b { n == 1 }; init a; trans a -> b { guard on; sync all?; }; } system P, Q;";
    still_no_pass_without("on", "A[] not deadlock", receiver);
    let urgent = "bool on = true; int[0, 1] n; clock x; urgent broadcast chan now;
        process P() { state a, b { n == 1 }; init a; trans a -> b { guard on; sync now!; }, a -> a { guard x > 1; }; }
        system P;";
    still_no_pass_without("on", "A[] not deadlock", urgent);
    let late =
        "clock x, y; process P() { state a; init a; trans a -> a { guard x > 5 && y < 3; }; } system P;";
    still_no_pass_without("x", "A[] y < 3 imply not deadlock", late);
}

#[test]
fn a_fault_in_a_dead_variable_is_still_an_error() {
    let text =
        "int[0, 3] unread; process P() { state a; init a; trans a -> a { assign unread++; }; } system P;";
    assert_eq!(is(Error, "A[] P.a", text).trace.unwrap().0.len(), 6);
}

#[test]
fn a_run_is_maximal_when_it_loops_waits_or_is_stuck() {
    let model = |location, edges| {
        format!(
            "clock x; process P() {{ state a {location}, b; init a; trans a -> b {{ {edges} }}; }} system P;"
        )
    };
    let ending = |answer: Answer| answer.message.unwrap();
    is(Pass, "A<> P.b", &model("{ x < 2 }", ""));
    assert!(ending(is(Fail, "A<> P.b", &model("", ""))).contains("waits for ever"));
    assert!(ending(is(Fail, "A<> P.b", &model("{ x <= 2 }", "guard x < 2;"))).contains("deadlock"));
    let zeno = is(Fail, "A<> P.b", &model("{ x <= 2 }", "}, a -> a {"));
    assert!(zeno.warnings.iter().any(|warning| warning.starts_with("Zeno")), "{zeno:?}");
    is(Fail, "E[] x != 1", &model("", ""));
}

#[test]
fn a_trace_can_outlast_32_bits() {
    let text = "const int LONG = 2000000000; clock x; int[0, 3] n;
        process P() { state a; init a; trans a -> a { guard x > LONG && n < 3; assign x = 0, n++; }; } system P;";
    let answer = answer(text, "E<> n == 3", &Settings { trace: TraceKind::Fastest, ..Settings::default() });
    assert_eq!((answer.verdict, answer.trace.unwrap().0[3].time), (Pass, 6_000_000_000.3));
}
