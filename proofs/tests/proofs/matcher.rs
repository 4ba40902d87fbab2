use downright_ir::{Access, Flags, Op, Type};
use downright_proofs::{Fingerprint, Library, OpSet, RuleSet, Subject, Table, View};

use crate::file;

/// Values of type `i32`; the last is the root.
struct Graph(Vec<Node>);

#[derive(Clone, Copy)]
enum Node {
    Input,
    Number(u128),
    Binary(Op, usize, usize),
}

impl Subject for Graph {
    type Id = usize;

    fn ty(&self, _: usize) -> Type {
        Type::I32
    }

    fn ops(&self, id: usize) -> OpSet {
        OpSet::of(match self.0[id] {
            Node::Input => Op::Param,
            Node::Number(_) => Op::Const,
            Node::Binary(op, ..) => op,
        })
    }

    fn view(&self, id: usize, wanted: Op, index: usize) -> Option<View<usize>> {
        let Node::Binary(op, left, right) = self.0[id] else { return None };
        let (flags, access) = (Flags::empty(), Access::default());
        (op == wanted && index == 0).then_some(View {
            op,
            principal: Type::I32,
            flags,
            access,
            operands: [left, right, id],
        })
    }

    fn constant(&self, id: usize) -> Option<u128> {
        if let Node::Number(value) = self.0[id] { Some(value) } else { None }
    }
}

/// The name of the best rule for the last node. The ledger is that of `recorded`, which `text` may differ from.
fn best(recorded: &str, text: &str, nodes: &[Node]) -> Option<String> {
    let mut source = file(text);
    for instance in &Library::new(vec![file(recorded)]).unwrap().instances {
        source.ledger.record(&instance.rule.name, Fingerprint::of(instance));
    }
    let rules = RuleSet::proved(&Library::new(vec![source]).unwrap(), None);
    let (graph, root) = (Graph(nodes.to_vec()), nodes.len() - 1);
    let Node::Binary(op, ..) = nodes[root] else { panic!("the root is an operation") };
    rules.best_match(Table::Rewrite, &graph, root, &graph.view(root, op, 0)?).map(|found| found.rule.name.clone())
}

const ADD_ZERO: &str = "rewrite add_zero<T: i32 | i64>  add.T(x, 0) => x";
const X_PLUS_ZERO: [Node; 3] = [Node::Input, Node::Number(0), Node::Binary(Op::Add, 0, 1)];

#[test]
fn a_rule_fires_only_where_the_ledger_records_it() {
    assert_eq!(best(ADD_ZERO, ADD_ZERO, &X_PLUS_ZERO).as_deref(), Some("add_zero<i32>"));
    assert_eq!(best("", ADD_ZERO, &X_PLUS_ZERO), None);
    assert_eq!(best(&ADD_ZERO.replace("i32 | ", ""), ADD_ZERO, &X_PLUS_ZERO), None);
}

#[test]
fn a_rule_that_changed_after_its_proof_does_not_fire() {
    assert_eq!(best(ADD_ZERO, &ADD_ZERO.replace("=> x", "=> 0"), &X_PLUS_ZERO), None);
}

#[test]
fn operands_commute_only_where_the_operation_does() {
    let rules = "rewrite cancel  sub.i32(add(x, y), y) => x";
    let with_root = |root| best(rules, rules, &[Node::Input, Node::Input, Node::Binary(Op::Add, 0, 1), root]);
    assert!(with_root(Node::Binary(Op::Sub, 2, 0)).is_some());
    assert!(with_root(Node::Binary(Op::Sub, 2, 1)).is_some());
    assert!(with_root(Node::Binary(Op::Sub, 1, 2)).is_none());
}

#[test]
fn the_best_rule_whose_guard_holds_wins_whatever_the_order() {
    let (one, shift) =
        ("rewrite one  mul.i32(x, 1) => x\n", "rewrite shift  mul.i32(x, #c) => shl(x, #(cttz(c)))  if is_pow2(c)\n");
    for rules in [[one, shift].concat(), [shift, one].concat()] {
        let times = |factor| best(&rules, &rules, &[Node::Input, Node::Number(factor), Node::Binary(Op::Mul, 1, 0)]);
        assert_eq!([0, 1, 6, 8].map(times), [None, Some("one".into()), None, Some("shift".into())]);
    }
}
