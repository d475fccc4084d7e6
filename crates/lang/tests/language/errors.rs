//! Each mistake is reported at the text between « and », with its cause.

use crate::{IDLE, ok, parse, refused};

#[test]
fn declarations() {
    for (text, expected) in [
        ("int «a»\nint b;", "add `;`"),
        ("int a; «/*» open", "never closed"),
        ("int a = «“»x”;", "typographic"),
        ("«#» a comment\n", "comments start with `//`"),
        ("int «clock»;", "reserved word"),
        ("int[3«]» a;", "int a[10]"),
        ("int count; int b = «cuont»;", "did you mean `count`?"),
        ("«Int» a;", "did you mean `int`?"),
        ("int a; bool «a»;", "declared twice"),
        ("int[0, 3] a = «4»;", "outside the range from 0 to 3"),
        ("int a = «40000»;", "outside the range"),
        ("const int a = «4000000000»;", "too large"),
        ("const int «a»;", "has no value"),
        ("const int a = «1 / 0»;", "divides by zero"),
        ("int n; int a[«n»];", "`n` is not a constant"),
        ("int a[«0»];", "at least 1"),
        ("«int[3, 2]» a;", "is empty"),
        ("int a[2] = «{ 1, 2, 3 }»;", "expected 2 values"),
        ("struct { int a, b; } s = «{ a: 1 }»;", "`b` has no value"),
        ("struct { int size; } s; int b = s.«szie»;", "did you mean `size`?"),
        ("struct { «clock» x; } s;", "cannot hold clocks"),
        ("int f(int n) { return «f(n)»; }", "calls itself"),
        ("int f(int n) { return n; } int a = «f()»;", "takes 1 argument"),
        ("int «f»() { } const int a = f();", "without returning"),
        ("void f(const int n) { «n» = 1; }", "cannot be changed"),
        ("void f(int &n) { n++; } void g() { f(«3»); }", "expected a variable"),
        ("clock x; bool f() { return «x > 1»; }", "only in guards"),
        ("clock x; void f() { «x += 1»; }", "set it with `=`"),
        ("typedef scalar[3] S; S a; int b = «a» + 1;", "a scalar can only be"),
        ("typedef scalar[3] S; S a = «0»;", "scalars have no numbers"),
        ("typedef scalar[3] S; S a, b; bool c = «a» < b;", "a scalar can only be"),
        ("typedef scalar[3] S; typedef scalar[3] T; S a; int v[T]; int b = v[«a»];", "scalar of set 2"),
        ("typedef enum { A } E; typedef enum { B } F; bool b = A == «B»;", "one of {A}"),
        ("int f() { queue<int, 1> q; return «q.head()»; } const int a = f();", "queue is empty"),
        (
            "int f() { queue<int, 1> q; q.push(1); «q.push(2)»; return 0; } const int a = f();",
            "queue is full",
        ),
        ("queue<int, 1> q; void f() { q.«append»(1); }", "it has len"),
        ("import «\"nothing\"»;", "no built-in"),
    ] {
        refused("m.wp", &format!("{text} {IDLE}"), expected);
    }
}

#[test]
fn edges() {
    for (labels, expected) in [
        ("guard «n» = 1;", "a guard cannot change"),
        ("guard «bump()»;", "a guard cannot change"),
        ("guard touch(«n»);", "a guard cannot change"),
        ("guard «x + y» < 3;", "cannot be added"),
        ("guard «x» * 2 < 3;", "found a clock"),
        ("guard «x > 1»; sync hurry!;", "cannot test a clock"),
        ("guard «d > 0.5»;", "floating point"),
        ("sync «c»!;", "array of channels"),
        ("sync «n»!;", "expected a channel"),
        ("sync hurry«;»", "`!` to send"),
        ("assign n = «x»;", "found a clock"),
        ("assign «x == 0»;", "set with `=`"),
        ("select i : int[0, 1]; assign «i» = 0;", "cannot be changed"),
        ("assign n = 1; «guard» true;", "in that order"),
    ] {
        let declarations = "clock x, y; int n; double d; chan c[2]; urgent chan hurry;
            bool bump() { return n++; } bool touch(int &a) { a = 0; return true; }";
        let text = format!(
            "{declarations} process P() {{ state s; init s; trans s -> s {{ {labels} }}; }} system P;"
        );
        refused("m.xta", &text, expected);
    }
}

#[test]
fn networks() {
    for (text, expected) in [
        ("process P() { state idle; init «idel»; } system P;", "did you mean `idle`?"),
        ("process P() { state s, «s»; init s; } system P;", "declared twice"),
        ("process P() { int s; state «s»; init s; } system P;", "declared twice"),
        ("process P() { state s; init s; }", "no system line"),
        ("process P() { state s; init s; } system P, «P»;", "twice"),
        ("process P(int &n) { state s; init s; } system «P»;", "parameter `n`"),
        ("process P(int &n) { state s; init s; } Q = P(«1»); system Q;", "is a reference"),
        ("process P(const int[0, 1] n) { state s; init s; } Q = P(«2»); system Q;", "outside the range"),
        (
            "process P(broadcast chan &c) { state s; init s; } chan d; Q = P(«d»); system Q;",
            "this channel is not",
        ),
        ("A = B(); B = A(); system A;", "in terms of itself"),
        ("process P() { clock x; state s { «x'» == 0 }; init s; } system P;", "stopwatch"),
        ("«import \"libm.so\"» double j0(double x);", "external library is not supported"),
        ("«dynamic Child»();", "dynamic template is not supported"),
        ("int n; «after_update» { n = 0 }", "`after_update` is not supported"),
        ("process P() { int n; state s; init s; } system P; query { E<> «n» > 0 }", "did you mean `P.n`?"),
        ("process P() { state busy; init busy; } system P; query { E<> P.«bsy» }", "did you mean `busy`?"),
        (
            "process P(const int[0, 1] i) { state s; init s; } system P; query { E<> P(«2»).s }",
            "outside the range",
        ),
        ("process P() { state s; init s; } system P; query { «P.s» }", "not a query"),
        ("process P() { state s; init s; } system P; query { «Pr[<=9](<> P.s)» }", "statistical query"),
        ("process P() { state s; init s; } system P; query { «control: A[] P.s» }", "game query"),
        ("process P() { state s; init s; } system P; query { «E<> P.s under Fast» }", "under a strategy"),
    ] {
        refused("m.xta", text, expected);
    }
}

#[test]
fn automata() {
    let parts = "automaton Out { output tick(int[0, 2] n); } automaton In { input tick(bool b); }";
    for (text, expected) in [
        (
            "automaton C = compose { a = Out; «b» = Out; };",
            "`a` and `b` are not compatible: `tick` is an output of both",
        ),
        ("automaton C = compose { a = Out; «b» = Out rename tick(n) as tick(n + 2); };", "not compatible"),
        ("automaton C = compose { a = Out; b = In; };", "has the arguments (a boolean) here"),
        ("automaton C = compose { a = Out rename «tikc» as tock; };", "did you mean `tick`?"),
        ("automaton C = compose { a = Out rename «tick»(a, b) as tock; };", "takes 1 argument"),
        ("automaton C = compose { a = In; hide «tick»; };", "only outputs can be hidden"),
        ("automaton C = compose { a = C; };", "in terms of itself"),
        ("automaton A { input go; output «go»; }", "both an input and an output"),
        ("automaton A { location Up; input go in «Upp»; }", "did you mean `Up`?"),
        ("automaton A { initial location Up; initial location «Down»; }", "already has an initial"),
        ("automaton A { clock x; urgent internal go when «x > 1»; }", "cannot test a clock"),
        ("automaton A { input go must(\"RFC 1\"«)» true; }", "a clause is cited as"),
        ("automaton A(const int n) { input go { «m» = n; } }", "`m` is not declared"),
        ("automaton A { queue<int, 2> q; input go when «q.pop()» > 0; }", "a guard cannot change"),
        ("chan c; automaton C = compose { a = Out; hide «c»; };", "cannot be hidden"),
        ("observer O { on go; } system Out, «O»;", "cannot run in the system line"),
        ("observer O { «output» go; }", "only watches"),
        ("observer O per (bool key) { on go { «key» = true; } }", "cannot be changed"),
        ("int n; relation «R» from Out s to Out t { n++; return true; }", "cannot change"),
    ] {
        refused("m.wp", &format!("{parts} {text}"), expected);
    }
}

#[test]
fn tchecker() {
    for (text, expected) in [
        ("«proces»:Q", "did you mean `process`?"),
        ("«clock:x»", "clock:SIZE:NAME"),
        ("int:1:0:3:«4»:n", "outside the variable's range"),
        ("edge:P:l:«m»:a", "location `m` is not declared"),
        ("edge:P:l:l:«b»", "event `b` is not declared"),
        ("edge:P:l:l:a{provided: «y» < 1}", "`y` is not declared"),
        ("edge:P:l:l:a«{»do: nop", "never closed"),
        ("location:P:m{«urgent»}", "key: value"),
        ("process:«Q»", "no initial location"),
        ("sync:P@a:«P@a»", "twice"),
        ("sync:P@a?\nedge:P:l:l:a{provided: «1»}", "weakly synchronised"),
    ] {
        refused(
            "m.txt",
            &format!("system:s\nevent:a\nprocess:P\nlocation:P:l{{initial:}}\n{text}\n"),
            expected,
        );
    }
}

#[test]
fn unused_names_are_warnings() {
    let text = "const int USED = 1, SPARE = 2, _QUIET = 3, UNIT = 4; typedef int Odd; chan c;
        int helper(int left, int right) { int scratch; return left + USED; }
        automaton A(const int n) { clock x; bool flag; input go(bool b) select k : bool { flag = helper(n, 0); } }
        wire { unit UNIT; }";
    let linted = ok(parse("m.wp", text)).lint();
    let names: Vec<&str> = linted.list.iter().map(|one| linted.sources.slice(one.span.unwrap())).collect();
    assert_eq!(names, ["SPARE", "Odd", "c", "right", "scratch", "x", "k"]);
    assert!(linted.list.iter().all(|one| one.severity == wireproof_base::Severity::Warning));
}
