//! Automata, compositions, observers and relations.

use wireproof_base::Level;
use wireproof_lang::model::{ChannelKind, Direction, Model, Range};
use wireproof_lang::{Document, tokens_in};

use crate::{load, ok, parse};

const HUBS: &str = r#"
    import "fifo";
    typedef struct { bool a; int[0, 2] b; } Frame;
    automaton Hub(const int n) {
        queue<Frame, 2> waiting[1..n];
        input receive(Frame m, int[1, n] p) { for (q : int[1, n]) if (q != p) waiting[q].push(m); }
        output send(Frame m, int[1, n] p) when !waiting[p].empty() && m == waiting[p].head() { waiting[p].pop(); }
    }
    automaton Two(const int a, const int b) = compose {
        left = Hub(a) rename send(m, a) as up_in(m), receive(m, a) as down_out(m);
        right = Hub(b) rename send(m, 1) as down_in(m), receive(m, 1) as up_out(m),
                              send(m, p) as send(m, p + a - 2), receive(m, p) as receive(m, p + a - 2);
        up = Fifo<Frame>(2) rename put as up_in, get as up_out;
        down = Fifo<Frame>(2) rename put as down_in, get as down_out;
        hide up_in, up_out, down_in, down_out;
    };
    observer Once per (Frame m) {
        bool seen;
        on send(m, int[1, 4] p) must("paper", "no duplicate") !seen { seen = true; }
        finally must("paper", "delivery") seen;
    }
    relation Same(const int a) from Two(a, 2) s to Hub(a) t { return s.left.waiting[1] == t.waiting[1]; }
"#;

fn make(text: &str, what: &str) -> Model {
    ok(ok(parse("m.wp", text)).instantiate(what))
}

/// Each edge as its action, its direction and its last argument if that is a constant.
fn actions(model: &Model, process: usize) -> Vec<String> {
    let syncs = model.processes[process].edges.iter().flat_map(|edge| &edge.sync);
    let show = |sync: &wireproof_lang::model::Sync| {
        let port = sync
            .arguments
            .last()
            .and_then(|last| last.known())
            .map_or(String::new(), |port| port.to_string());
        format!(
            "{}{}{port}",
            model.channels[sync.channel].name,
            if sync.direction == Direction::Send { "!" } else { "?" }
        )
    };
    syncs.map(show).collect()
}

#[test]
fn a_composition_renames_renumbers_and_hides() {
    let model = make(HUBS, "Two(3, 3)");
    assert_eq!(Vec::from_iter(model.processes.iter().map(|one| &*one.name)), ["left", "right", "up", "down"]);
    assert_eq!(actions(&model, 0), ["receive?1", "receive?2", "down_out?", "send!1", "send!2", "up_in!"]);
    assert_eq!(actions(&model, 1), ["up_out?", "receive?3", "receive?4", "down_in!", "send!3", "send!4"]);
    assert_eq!(actions(&model, 2), ["up_in?", "up_out!"]);
    let visible = model.channels.iter().filter(|channel| !channel.hidden);
    let ports = Some(Range { min: 1, max: 4 });
    assert_eq!(
        Vec::from_iter(visible.map(|one| (&*one.name, one.parameters[1].range()))),
        [("receive", ports), ("send", ports)]
    );
    let listened = model.processes[1].listens.iter().filter_map(|listener| listener.arguments.get(2));
    assert_eq!(Vec::from_iter(listened.copied()), [Range::single(3), Range::single(4)]);
}

#[test]
fn nested_compositions_keep_their_hidden_actions_apart() {
    let four =
        "automaton Four = compose { a = Two(2, 2); b = Two(2, 2) rename send(m, p) as send(m, p + 2); };";
    let model = make(&format!("{HUBS} {four}"), "Four");
    assert_eq!(model.processes[5].name, "b.right");
    assert_eq!(actions(&model, 5), ["b.up_out?", "receive?2", "b.down_in!", "send!4"]);
    assert_eq!(model.channels.iter().filter(|channel| channel.hidden).count(), 8);
}

#[test]
fn an_argument_that_is_no_binder_is_renamed_under_an_equation() {
    let model = make(
        "automaton A { int[0, 1] n; output tell(n); } automaton C = compose { a = A rename tell(0) as zero; };",
        "C",
    );
    assert_eq!(actions(&model, 0), ["zero!", "tell!1"]);
    assert!(model.processes[0].edges.iter().all(|edge| edge.guard.len() == 1));
}

#[test]
fn an_observer_shares_actions_and_blocks_none() {
    let model = make(HUBS, "Hub(4), Once");
    let observer = &model.observers[0];
    assert_eq!(
        (observer.process, model.slot_name(observer.key.start), observer.key.len()),
        (1, "Once.m.a".into(), 2)
    );
    assert_eq!(model.channels[observer.watches[0].channel].name, "send");
    assert!(model.processes[1].listens.is_empty() && model.channels.len() == 2);
    assert_eq!(model.clauses[observer.finally.body[0].clause.unwrap()].text, "delivery");
}

#[test]
fn a_relation_holds_both_sides() {
    let model = make(HUBS, "Same(3)");
    let relation = &model.relations[0];
    assert_eq!((relation.from.clone(), relation.to.clone()), (0..4, 4..5));
    assert_eq!(
        [&model.processes[0].name, &model.processes[4].name, &model.functions[relation.function].name],
        ["s.left", "t", "Same"]
    );
}

#[test]
fn rules_become_edges_with_their_clauses() {
    let model = load(
        "m.wp",
        r#"typedef struct { int[0, 1] from; bool ask; } Packet;
        urgent chan post[2](Packet p);
        automaton Host(int[0, 1] me) {
            clock x; bool ready;
            location Quiet must("RFC 1", "speak " "soon") x <= 5 while x <= 9, Loud;
            initial committed location Start;
            internal boot in Start -> Quiet may("RFC 2", "boot");
            output post[me](Packet p) in Quiet, Loud -> Loud when p == Packet{ me, true } && ready{ x = 0; }
            input poke(me) must("RFC 1", "speak soon") x > 1 && ready;
        }
        system Host;
        query "never loud" A[] not Host(0).Loud;"#,
    );
    let host = &model.processes[1];
    assert_eq!(host.initial, [2]);
    let edges = host
        .edges
        .iter()
        .map(|edge| (edge.source, edge.target, Vec::from_iter(edge.guard.iter().map(|one| one.clause))));
    let (cited, plain) = (vec![Some(0)], vec![None, None]);
    let expected = [
        (2, 0, vec![Some(1)]),
        (0, 1, plain.clone()),
        (1, 1, plain),
        (0, 0, cited.clone()),
        (1, 1, cited.clone()),
        (2, 2, cited),
    ];
    assert_eq!(Vec::from_iter(edges), expected);
    assert_eq!(
        Vec::from_iter(model.clauses.iter().map(|one| (one.level, &*one.text))),
        [(Level::Must, "speak soon"), (Level::Note, "boot")]
    );
    let kinds = Vec::from_iter(model.channels.iter().map(|channel| channel.kind));
    assert_eq!(
        kinds,
        [ChannelKind::Binary, ChannelKind::Internal, ChannelKind::Action, ChannelKind::Internal]
    );
    assert_eq!(host.listens[0].arguments, [Range::single(1)]);
    assert_eq!(model.queries[0].title.as_deref(), Some("never loud"));
}

#[test]
fn a_wire_block_is_kept_as_tokens() {
    let document = ok(parse("m.wp", "wire { packet Arp { op: 0x01 } // }\n }"));
    let tokens = tokens_in(document.sources(), document.wires()[0]).unwrap();
    assert_eq!(
        Vec::from_iter(tokens.iter().map(|token| token.text)),
        ["packet", "Arp", "{", "op", ":", "0x01", "}", ""]
    );
}

#[test]
fn imports_are_relative_read_once_and_never_circular() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    write("lib/base.wp", &format!("const int N = 3; {} query E<> true;", crate::IDLE));
    write("lib/more.wp", "import \"./base.wp\"; const int M = N + 1;");
    write("main.wp", "import \"lib/more.wp\"; import \"./lib/base.wp\"; system Idle;");
    let read = || Document::read(&folder.path().join("main.wp"), |_| None);
    let model = ok(ok(read()).system());
    assert_eq!((model.constants[1].value, model.queries.len()), (4, 0));
    write("lib/base.wp", "import \"../main.wp\";");
    assert!(read().unwrap_err().to_string().contains("imports itself"));
}
