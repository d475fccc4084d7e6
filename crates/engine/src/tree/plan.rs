//! Orders a guard so that it finds the values of an edge's binders with little search: a binder that an
//! equation fixes is computed, and any other is chosen just before its first use.

use wireproof_base::{Diagnostic, Span};
use wireproof_lang::model::Comparison;

use super::{Address, Memory, Node, Step};

/// One conjunct of a guard, with the clause that it cites if that may be broken.
#[derive(Clone)]
pub(super) struct Conjunct(pub Node, pub Option<usize>);

/// Appends the conjuncts of `test`.
pub(super) fn split(memory: &Memory, test: Node, clause: Option<usize>, list: &mut Vec<Conjunct>) {
    match memory.truth(test) {
        Node::Constant(1) => {}
        // A broken clause lets the guard go on, so its parts would no longer protect each other.
        whole if clause.is_some() => list.push(Conjunct(whole, clause)),
        Node::And(parts) => parts.into_iter().for_each(|part| split(memory, part, clause, list)),
        Node::Block(mut nodes) => {
            let last = nodes.pop().unwrap_or(Node::FALSE);
            nodes.push(Node::TRUE);
            list.push(Conjunct(Node::Block(nodes), None));
            split(memory, last, clause, list);
        }
        single => list.push(Conjunct(single, None)),
    }
}

/// Puts the clock test last in each disjunction, so that the data decides whether it is asked for.
pub(super) fn convex(memory: &Memory, test: &Node, span: Span) -> Result<Node, Diagnostic> {
    if !test.is_timed() {
        return Ok(test.clone());
    }
    let mut convex = true;
    let ordered = memory.rebuild(test, &mut |node| match node {
        Node::Or(list) => {
            let (timed, mut data): (Vec<_>, Vec<_>) = list.into_iter().partition(Node::is_timed);
            convex &= timed.len() <= 1;
            data.extend(timed);
            Node::Or(data)
        }
        other => other,
    });
    convex.then_some(ordered).ok_or_else(|| {
        Diagnostic::error(span, "a guard or invariant cannot offer a choice between clock tests")
            .help("`x != c` and `||` between clock tests need one edge for each case")
    })
}

/// The binder that `test` equates with a value in which no binder of `unbound` stands.
fn equation<'n>(test: &'n Node, unbound: &[Address]) -> Option<(Address, &'n Node)> {
    let Node::Compare(Comparison::Equal, pair) = test else { return None };
    [(&pair[0], &pair[1]), (&pair[1], &pair[0])].into_iter().find_map(|(name, value)| {
        let binder = name.loaded().filter(|address| unbound.contains(address))?;
        first_unbound(value, unbound).is_none().then_some((binder, value))
    })
}

fn first_unbound(node: &Node, unbound: &[Address]) -> Option<Address> {
    let mut first = None;
    node.each_read(&mut |address| first = first.or(unbound.contains(&address).then_some(address)));
    first
}

pub(super) fn plan(memory: &Memory, conjuncts: Vec<Conjunct>, binders: &[Address]) -> Vec<Step> {
    let (mut pending, last): (Vec<_>, Vec<_>) =
        conjuncts.into_iter().partition(|Conjunct(test, clause)| clause.is_none() && !test.is_timed());
    pending.reverse();
    let (mut steps, mut unbound) = (Vec::new(), binders.to_vec());
    let range = |binder: Address| memory.ranges[binder as usize];
    while let Some(Conjunct(test, _)) = pending.last() {
        let Some(needed) = first_unbound(test, &unbound) else {
            steps.extend(pending.pop().map(|Conjunct(test, _)| Step::Test(test, None)));
            continue;
        };
        // A later equation may jump the queue only if nothing before it has to prepare or protect it.
        let independent = |value: &Node| {
            let mut local = false;
            value.each_read(&mut |address| local |= !memory.is_state(address) && !binders.contains(&address));
            !local && memory.is_inert(value)
        };
        let definition = pending.iter().enumerate().rev().find_map(|(position, Conjunct(test, _))| {
            let (binder, value) = equation(test, &unbound)?;
            (position + 1 == pending.len() || independent(value)).then(|| (position, binder, value.clone()))
        });
        let bound = match definition {
            Some((position, binder, value)) => {
                pending.remove(position);
                steps.push(Step::Define(binder, range(binder), value));
                binder
            }
            None => {
                steps.push(Step::Choose(needed, range(needed)));
                needed
            }
        };
        unbound.retain(|&binder| binder != bound);
    }
    steps.extend(unbound.iter().map(|&binder| Step::Choose(binder, range(binder))));
    steps.extend(last.into_iter().map(|Conjunct(test, clause)| Step::Test(test, clause)));
    steps
}
