//! XML, version 3 text, TChecker's format, and files as editors save them.

use wireproof_lang::model::{Expr, LocationKind, Model, Stmt};

use crate::{load, ok, parse, refused};

const XML: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.6//EN' 'http://example.invalid/flat.dtd'>
<nta>
  <declaration>// größe &lt; 3
int n; <![CDATA[bool small() { return n < 3 && n > -3; }]]> <!-- <b> --> chan c;</declaration>
  <template>
    <name>P</name><parameter/><declaration>clock x;</declaration>
    <location id="id0" x="-8" y="16"><name>A</name><label kind="invariant">x &lt;= 4</label><urgent/></location>
    <location id="id1" x="90" y="16"><label kind="testcodeEnter">print("&lt;")</label></location>
    <init ref="id0"/>
    <transition controllable="false">
      <source ref="id0"/><target ref="id1"/>
      <label kind="guard">n &lt; 1 &amp;&amp;
small() &amp;&amp; GUARD</label>
      <label kind="assignment">// nothing</label><label kind="comments">any "text</label>
      <nail x="40" y="-20"/>
    </transition>
  </template>
  <system>system P; gantt { G: P.A -> 1; }</system>
  <queries><option key="--search-order" value="1"/>
    <query><formula></formula></query><query><formula>E&lt;&gt; P.A
      and n == 0</formula></query>
  </queries>
</nta>"#;

#[test]
fn xml_is_read_with_its_layout_and_queries() {
    let model = load("m.xml", &XML.replace("GUARD", "x &gt; 1"));
    let process = &model.processes[0];
    assert_eq!(
        (process.locations[0].kind, process.locations[0].position),
        (LocationKind::Urgent, Some((-8, 16)))
    );
    assert_eq!((process.edges[0].guard.len(), &process.edges[0].nails[..]), (3, &[(40, -20)][..]));
    assert_eq!(Vec::from_iter(model.queries.iter().map(|query| &*query.text)), ["E<> P.A and n == 0"]);
}

#[test]
fn errors_in_xml_point_into_the_file_as_it_was_saved() {
    for xml in [XML.to_owned(), XML.replace('\n', "\r\n")] {
        refused("m.xml", &xml.replace("GUARD", "1 &lt; «nn»"), "`nn` is not declared");
        refused("m.xml", &xml.replace("n > -3", "«m» > -3"), "`m` is not declared");
        refused("m.xml", &xml.replace("chan c;", "chan c; «Chan» d;"), "`Chan` is not declared");
        refused("m.xml", &xml.replace("GUARD", "x < 1"), "write `<` as `&lt;`");
        refused(
            "m.xml",
            &xml.replace(r#"<label kind="guard">"#, r#"«<label kind="gaurd">»"#),
            "did you mean `guard`?",
        );
        refused("m.xml", &xml.replace(r#"<init ref="id0"/>"#, ""), "no `<init>` location");
        refused("m.xml", &xml[..xml.len() - 7], "cut short");
    }
}

#[test]
fn version_3_has_untyped_constants_comma_guards_and_reference_parameters() {
    let model = load(
        "m.ta",
        "const N 2, M N + 1; const K (M * 2); const L K; int shared; chan go;
         process P(int v; const id, step; chan c) { clock x; state a { x <= N, x =< M }, b; commit b; init a;
             trans a -> b { guard x >= 1, v == id; sync c!; assign v := step; }, -> a { }; }
         P1 := P(shared, 1, L, go);
         system P1;",
    );
    assert_eq!((model.slots.len(), &model.processes[0].arguments[..]), (1, &[1, 6][..]));
    assert_eq!(
        Vec::from_iter(model.processes[0].edges.iter().map(|edge| (
            edge.source,
            edge.target,
            edge.guard.len()
        ))),
        [(0, 1, 2), (0, 0, 0)]
    );
}

const TCHECKER: &str = "# a comment
system:s
event:a
clock:2:x
int:3:-1:5:2:v
int:1:0:1:0:guard
process:P
location:P:l0{initial: : labels: one, two : invariant: x[0] <= 3}  # why
location : P : l1 {initial: : committed:}
edge:P:l0:l1:a{provided: 1 < x[1] <= 2 && !guard == 1 :
    do: local t = 1--1; if t > 1 then v[0] = (if guard then 1 else -1) else nop end; x[0] = x[1] + t;}
process:Q
location:Q:l0{initial:}
sync:Q@a?:P@a
";

#[test]
fn tchecker_is_read_as_tchecker_reads_it() {
    let model = ok(ok(ok(parse("m", TCHECKER)).with_queries(&["E<> P.l1 && x[1] > v[2]"])).system());
    let process = &model.processes[0];
    assert_eq!(
        (&process.initial[..], &process.locations[0].labels[..]),
        (&[0, 1][..], &["one".to_owned(), "two".to_owned()][..])
    );
    assert_eq!(Vec::from_iter(model.slots.iter().map(|slot| slot.initial)), [2, 2, 2, 0]);
    assert_eq!(model.vectors[0].parts, [(0, 0, false), (1, 0, true)]);
    let edge = &process.edges[0];
    assert!(matches!(
        Vec::from_iter(edge.guard.iter().map(|one| &one.test))[..],
        [Expr::ClockCompare { .. }, Expr::ClockCompare { .. }, Expr::Compare(..)]
    ));
    let [
        Stmt::Expr(Expr::Assign { value, .. }),
        Stmt::If { .. },
        Stmt::Expr(Expr::SetClock { from: Some(_), .. }),
    ] = &edge.update[..]
    else {
        panic!("{:?}", edge.update)
    };
    assert_eq!(value.known(), Some(2));
    assert!(matches!(model.queries[0].property, wireproof_lang::model::Property::Possibly(_)));
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let shape = |model: Model| {
        let edges = model.processes.iter().flat_map(|process| &process.edges);
        (
            model.slots.clone(),
            model.clocks.len(),
            Vec::from_iter(edges.map(|edge| (edge.guard.len(), edge.update.len()))),
        )
    };
    let native = "// é\nint größe = 1;\nautomaton A {\n  internal step when größe > 0 // why\n  { größe--; }\n}\nsystem A;";
    for (name, text) in [("m.wp", native), ("M.XML", &XML.replace("GUARD", "true")), ("m.tck", TCHECKER)] {
        for saved in [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}{text}"),
            text.replace('\n', " \t\n\n"),
        ] {
            assert_eq!(shape(load(name, &saved)), shape(load(name, text)), "{saved}");
        }
    }
}
