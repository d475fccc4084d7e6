//! UPPAAL's templates, instantiation, priorities, clocks and queries.

use wireproof_lang::model::{Comparison, Expr, Model, Property, Stmt};

use crate::{load, ok, parse};

fn names(model: &Model) -> Vec<&str> {
    model.processes.iter().map(|process| &*process.name).collect()
}

#[test]
fn free_parameters_give_a_process_for_each_combination() {
    let model = load(
        "m.xta",
        "process P(int &shared, int[0, 9] own, const int[1, 2] k) { state s; init s; trans s -> s { assign shared = own + k; }; }
         int v[2];
         Q(const bool b, const int[1, 2] k) = P(v[b], 4 * k, k);
         One = Q(true, 2);
         system Q < One;",
    );
    assert_eq!(names(&model), ["Q(false, 1)", "Q(false, 2)", "Q(true, 1)", "Q(true, 2)", "One"]);
    assert_eq!(Vec::from_iter(model.processes.iter().map(|process| process.priority)), [0, 0, 0, 0, 1]);
    assert_eq!(Vec::from_iter(model.slots.iter().map(|slot| slot.initial)), [0, 0, 4, 8, 4, 8, 8]);
    assert_eq!(model.slot_name(6), "One.own");
    let Stmt::Expr(Expr::Assign { place, .. }) = &model.processes[4].edges[0].update[0] else { panic!() };
    assert_eq!((place.offset, &place.indices[0].value), (0, &Expr::Constant(1)));
}

#[test]
fn channel_priorities_count_from_the_default() {
    let levels = |declaration: &str| {
        let model = load("m.xta", &format!("chan a, b[2], c; {declaration} {}", crate::IDLE));
        let entries = model.channels.iter().flat_map(|channel| &channel.priorities);
        Vec::from_iter(entries.map(|(ranges, priority)| (ranges.first().map(|range| range.min), *priority)))
    };
    assert_eq!(levels("chan priority a, b[1] < default < c;"), [(None, -1), (Some(1), -1), (None, 1)]);
    assert_eq!(levels("chan priority a < c;"), [(None, 0), (None, 1)]);
}

#[test]
fn clock_tests_are_brought_to_one_form() {
    use Comparison::*;
    for (guard, expected) in [
        ("x <= 3", (0, None, LessOrEqual, 3)),
        ("3 < x", (0, None, Greater, 3)),
        ("x + 1 == 5", (0, None, Equal, 4)),
        ("x < y", (0, Some(1), Less, 0)),
        ("x - y >= -2", (0, Some(1), GreaterOrEqual, -2)),
        ("x + 2 > y - 1", (0, Some(1), Greater, -3)),
        ("4 > y - x", (1, Some(0), Less, 4)),
        ("5 - x < 2", (0, None, Greater, 3)),
        ("1 < 5 - x", (0, None, Less, 4)),
        ("y < limit(2)", (1, None, Less, 4)),
    ] {
        let text = format!(
            "clock x, y; int limit(int n) {{ return n * n; }}
             process P() {{ state s; init s; trans s -> s {{ guard {guard}; }}; }} system P;"
        );
        let model = load("m.xta", &text);
        let Expr::ClockCompare { clock, minus, op, bound, .. } = &model.processes[0].edges[0].guard[0].test
        else {
            panic!()
        };
        assert_eq!(
            (clock.offset, minus.as_ref().map(|place| place.offset), *op, bound.known().unwrap()),
            expected,
            "{guard}"
        );
    }
}

#[test]
fn a_chain_of_assignments_sets_every_clock_to_the_value() {
    let model = load(
        "m.xta",
        "process P() { clock x, y, z; state s; init s; trans s -> s { assign x = y = z = 3; }; } system P;",
    );
    let code = format!("{:?}", model.processes[0].edges[0].update);
    assert_eq!(code.matches("from: None, value: Constant(3)").count(), 3, "{code}");
}

#[test]
fn a_branchpoint_is_a_choice_within_one_step() {
    let model = load(
        "m.xta",
        "int n; hybrid clock cost;
         process P() { state a { cost' == 2 ; 3 }, b, c; branchpoint fork; init a;
             trans a -> fork { guard n == 0; assign n = 1; }, fork -> b { assign n++; probability 1; }, fork -> c { probability 0; }; }
         system P;",
    );
    let edges = model.processes[0]
        .edges
        .iter()
        .map(|edge| (edge.source, edge.target, edge.guard.len(), edge.update.len()));
    assert_eq!(Vec::from_iter(edges), [(0, 1, 1, 2), (0, 2, 1, 1)]);
    assert!(model.clocks.is_empty() && model.processes[0].locations.len() == 3);
}

#[test]
fn quantifiers_over_processes_are_written_out() {
    let text = "typedef int[0, 2] id; process P(const id i) { state a, b; init a; } system P;";
    let model =
        ok(ok(ok(parse("m.xta", text)).with_queries(&["A[] forall (i : id) i > 0 imply P(i - 1).b"]))
            .system());
    let Property::Invariantly(test) = &model.queries[0].property else { panic!("{:?}", model.queries) };
    assert_eq!(
        *test,
        Expr::And(vec![Expr::At { process: 0, location: 1 }, Expr::At { process: 1, location: 1 }])
    );
}

#[test]
fn a_bad_query_does_not_stop_the_others() {
    let queries = "// note\r\nE<> P.a /* why */\r\n\r\nPr[<=5](<> P.a)\nA[] P.a && \\\r\n  not deadlock\nE<> (\n/*\n*/ P.a --> P.x > 2
        E[] true\nA<> P.nowhere\nsup{P.a}: P.x, 1 + 1";
    let document =
        ok(parse("m.xta", "process P() { clock x; state a; init a; } system P; query { E<> false }"));
    let model = ok(ok(document.with_query_text("m.q", queries)).system());
    let read =
        model.queries.iter().map(|query| (&*query.text, !matches!(query.property, Property::Refused(_))));
    assert_eq!(
        Vec::from_iter(read),
        [
            ("E<> P.a", true),
            ("Pr[<=5](<> P.a)", false),
            ("A[] P.a && not deadlock", true),
            ("E<> (", false),
            ("P.a --> P.x > 2", true),
            ("E[] true", true),
            ("A<> P.nowhere", false),
            ("sup{P.a}: P.x, 1 + 1", true),
        ]
    );
}
