//! What expressions, functions and queues compute, seen through the constants that they give.

use std::collections::VecDeque;

use crate::{ok, parse};

fn value(declarations: &str, expr: &str) -> i32 {
    let text = format!("{declarations} const int RESULT = {expr};");
    ok(ok(parse("m.wp", &text)).globals()).constants["RESULT"].1[0]
}

#[test]
fn operators_bind_as_the_manual_says() {
    for (expr, expected) in [
        ("1 + 2 * 3", 7),
        ("7 - 2 - 1", 4),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("1 << 2 + 1", 8),
        ("1 << 3 <? 5", 5),
        ("8 <? 12 < 9", 1),
        ("8 >? 12", 12),
        ("2 < 1 == 0", 1),
        ("6 & 2 == 2", 0),
        ("1 | 3 ^ 3 & 2", 1),
        ("true || false && false", 1),
        ("true or false imply false", 0),
        ("false and true imply false", 1),
        ("false imply false imply false", 0),
        ("not 0 + 1", 2),
        ("3 xor 1", 0),
        ("5 == true", 0),
        ("5 && 3", 1),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("2 * 3 ** 2", 18),
        ("~0x0f", -16),
        ("-2147483648", i32::MIN),
        ("010", 10),
        ("abs(-4) + UINT8_MAX", 259),
        ("false && 1 / 0", 0),
        ("sum (i : int[2, 10]) i * 10", 540),
        ("forall (i : int[2, 10]) i * 10 > 10 && i < 10", 0),
        ("exists (i : int[2, 10]) i * 10 > 90", 1),
        ("forall (i : int[1, 0]) false", 1),
        ("sum (i : int[0, 3]) sum (j : int[0, i]) 1", 10),
    ] {
        assert_eq!(value("", expr), expected, "{expr}");
    }
}

#[test]
fn functions_and_data_compute_what_c_would() {
    let pair = "typedef struct { int a; bool b; } Pair;";
    for (declarations, expr, expected) in [
        ("const int t[2][3] = { {1, 2, 3}, {4, 5, 6} };", "t[1][0]", 4),
        ("const int t[5..6] = { 8, 9 };", "t[6]", 9),
        ("typedef int Row[2]; const Row t[3] = { {1, 2}, {3, 4}, {5, 6} };", "t[2][1]", 6),
        ("const Pair p = { b: 7, a: 3 };", "p.a * 10 + p.b", 31),
        ("typedef enum { A, B, C } E; const int t[E] = { 4, 5, 6 };", "t[C] + B", 7),
        ("int f() { int i = 1; int j = i++; int k = ++i; return i * 100 + j * 10 + k; }", "f()", 313),
        ("int f() { int a, b; a = (b = 1) + 2; a <<= 2; a -= b; return a; }", "f()", 11),
        ("int f() { int a, b; (a == 0 ? b : a) = 5; return b; }", "f()", 5),
        (
            "void swap(int &a, int &b) { int c = a; a = b; b = c; }
          int f() { int v[2] = { 1, 2 }; swap(v[0], v[1]); return v[0] * 10 + v[1]; }",
            "f()",
            21,
        ),
        (
            "void zero(int v[2]) { v[0] = 0; } int f() { int v[2] = { 4, 2 }; zero(v); return v[0]; }",
            "f()",
            4,
        ),
        ("int twice(const int &a) { return 2 * a; }", "twice(3 + 4)", 14),
        (
            "int f() { int n; for (int i = 0; i < 9; i++) { if (i == 2) continue; if (i == 5) break; n += i; } return n; }",
            "f()",
            8,
        ),
        ("int f() { int n = 5; do n++; while (n < 3); return n; }", "f()", 6),
        ("int f() { int n; for (i : int[1, 3]) { int fresh; fresh += i; n += fresh; } return n; }", "f()", 6),
        ("int f() { if (true) if (false) return 1; else return 2; return 3; }", "f()", 2),
        ("int f() { int a = 1; { int a = 2; a++; } return a; }", "f()", 1),
        ("int f() { int[3, 9] a; return a; }", "f()", 3),
        ("Pair make(int a) { return Pair{ a + 1, a > 2 }; }", "make(3).a * 10 + make(3).b", 41),
        (
            "Pair make(int a) { return { a, true }; }",
            "(make(1) == Pair{ 1, true }) + (make(1) != make(2))",
            2,
        ),
        (
            "int f(bool c) { Pair p = { 1, true }; p = c ? Pair{ p.a + 1, !p.b } : p; return p.a; }",
            "f(true) * 10 + f(false)",
            21,
        ),
        ("int f() { double d = 0.5; d = d * 2 + sin(d); return 1; }", "f()", 1),
        ("import \"shapes\"; import \"shapes\";", "SIDES", 4),
    ] {
        assert_eq!(value(&format!("{pair} {declarations}"), expr), expected, "{declarations}");
    }
}

#[test]
fn the_last_override_replaces_a_constant_and_all_that_follows_from_it() {
    let document = ok(parse("m.wp", "const int N = 2; const bool FAST = false; const int M = N * 10;"));
    let document = ok(document.with_defines(&[("N", "3"), ("FAST", "True"), ("N", "2 + 2")]));
    let constants = ok(document.globals()).constants;
    assert_eq!([&constants["M"].1, &constants["FAST"].1], [&[40], &[1]]);
    let error = ok(document.with_defines(&[("fast", "1")])).globals().unwrap_err().to_string();
    assert!(error.contains("did you mean `FAST`?"), "{error}");
}

/// Random operations, each followed by assertions on what a plain queue then holds.
#[test]
fn queues_behave_like_a_plain_queue() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (ty, literal): (_, fn(i32) -> String) = match seed % 2 {
            0 => ("int[1, 4]", |value| value.to_string()),
            _ => ("Item", |value| format!("Item{{ {value}, {} }}", value % 2 == 0)),
        };
        let (mut plain, mut body) = (VecDeque::new(), String::new());
        for _ in 0..25 {
            let (item, position) = (random.i32(1..=4), random.usize(0..plain.len().max(1)));
            body += &match random.u8(0..12) {
                0 => {
                    plain.clear();
                    "q[k].clear();".to_owned()
                }
                1 | 2 if let Some(head) = plain.pop_front() => {
                    format!("assert q[k].pop() == {};", literal(head))
                }
                3 if plain.pop_front().is_some() => "q[k].pop();".to_owned(),
                4 if plain.remove(position).is_some() => format!("i = {position}; q[k].remove(i);"),
                5 if !plain.is_empty() => {
                    plain.rotate_left(1);
                    "q[k].push(q[k].pop());".to_owned()
                }
                _ if plain.len() < 4 => {
                    plain.push_back(item);
                    format!("q[k].push({});", literal(item))
                }
                _ => "assert q[k].full();".to_owned(),
            };
            body += &format!("assert q[k].len() == {} && q[k].empty() == {};", plain.len(), plain.is_empty());
            body += &format!(
                "assert q[k].contains({}) == {}; fresh.clear();",
                literal(item),
                plain.contains(&item)
            );
            for (position, &item) in plain.iter().enumerate() {
                body += &format!("assert q[k][{position}] == {0}; fresh.push({0});", literal(item));
            }
            body += "assert fresh == q[k] && q[0].empty() && (fresh.empty() || fresh.head() == q[k][0]);\n";
        }
        let declarations = format!(
            "typedef struct {{ int[1, 4] n; bool even; }} Item;
             int f(int k) {{ queue<{ty}, 4> q[2], fresh; int i; {body} return q[k].len(); }}"
        );
        assert_eq!(value(&declarations, "f(1)"), plain.len() as i32);
    }
}
