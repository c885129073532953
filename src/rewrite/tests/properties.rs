use std::hash::{DefaultHasher, Hash, Hasher};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::Node;
use crate::ops::Trait;
use crate::proto::{Attr, AttrList, AttrValue, NameAttrList, NodeDef, TensorProto, VersionDef};
use crate::tensor::Shape;

const PASSING: &[&str] = &["Identity", "StopGradient", "CheckNumerics", "ReadVariableOp"];

fn bytes() -> impl Strategy<Value = bytes::Bytes> {
    vec(any::<u8>(), 0..12).prop_map(Into::into)
}

fn float() -> impl Strategy<Value = f32> {
    any::<u32>().prop_map(f32::from_bits).prop_filter("a NaN is unequal to itself", |number| !number.is_nan())
}

fn attr() -> impl Strategy<Value = AttrValue> {
    let tensor =
        (bytes(), vec(float(), 0..4), vec(any::<f64>(), 0..4), vec(any::<i32>(), 0..4), vec(any::<u64>(), 0..4));
    let tensor = tensor.prop_map(|(tensor_content, float_val, double_val, int_val, uint64_val)| {
        Attr::Tensor(TensorProto { tensor_content, float_val, double_val, int_val, uint64_val, ..Default::default() })
    });
    let list = (vec(bytes(), 0..3), vec(any::<i64>(), 0..3), vec(0..200, 0..3));
    let plain = prop_oneof![
        bytes().prop_map(Attr::S),
        prop_oneof![Just(0), any::<i64>()].prop_map(Attr::I),
        float().prop_map(Attr::F),
        any::<bool>().prop_map(Attr::B),
        vec(-1..9i64, 0..3).prop_map(|dims| Attr::Shape((&Shape::new(dims)).into())),
        list.prop_map(|(s, i, r#type)| Attr::List(AttrList { s, i, r#type, ..Default::default() })),
        tensor,
    ];
    plain.prop_map(AttrValue::from).prop_recursive(2, 4, 2, |inner| {
        btree_map("[a-z]", inner, 0..2).prop_map(|attr| Attr::Func(NameAttrList { name: "f".into(), attr }).into())
    })
}

fn any_graph() -> impl Strategy<Value = GraphDef> {
    let node = (".{1,6}", vec(".{0,4}", 0..3), btree_map(".{0,3}", attr(), 0..4));
    let node =
        node.prop_map(|(name, input, attr)| NodeDef { name, op: "Op".into(), input, attr, ..Default::default() });
    (vec(node, 1..5), any::<i32>()).prop_map(|(node, producer)| GraphDef {
        node,
        versions: Some(VersionDef { producer, ..Default::default() }),
        ..Default::default()
    })
}

/// A valid graph in shuffled order, with the names of two of its tensors.
fn valid_graph() -> impl Strategy<Value = (String, String, String)> {
    let lines = vec((0..9usize, any::<[Index; 4]>(), 0..16u8), 1..25).prop_map(|recipes| {
        let mut lines = vec!["n0 Placeholder".to_owned()];
        for (index, (kind, picks, extras)) in (1..).zip(&recipes) {
            let [a, b, c, d] = picks.map(|pick| format!("n{}", pick.index(index)));
            let (n, port) = (format!("n{index}"), if extras & 1 == 0 { ":0" } else { "" });
            let line = match kind {
                0 => format!("c{n} Const; s{n} Assign {n} c{n}; {n} VariableV2"),
                1 => format!("c{n} Const; h{n} VarHandleOp; s{n} AssignVariableOp h{n} c{n}; {n} ReadVariableOp h{n}"),
                2..5 => format!("{n} Sub {a}{port} {b}"),
                _ => format!("{n} {} {a}{port}", PASSING[kind % 3]),
            };
            let control = if extras & 6 == 0 { format!("^{c}") } else { String::new() };
            lines.push(format!("{line} {control} {}", if *extras > 13 { format!("@{d}") } else { String::new() }));
        }
        lines
    });
    (lines.prop_shuffle(), any::<Index>()).prop_map(|(lines, other)| {
        (graph(&lines.join(";")), format!("n{}", lines.len() - 1), format!("n{}", other.index(lines.len())))
    })
}

/// A digest of the expression that a node computes. `fed` stands for itself.
fn meaning(analysis: &Analysis, node: Node<'_>, fed: &str) -> u64 {
    let mut digest = DefaultHasher::new();
    let mut inputs = node.inputs().map(|input| meaning(analysis, input.unwrap().node, fed));
    match node.op() {
        op if op == "Placeholder" || node.name() == fed => node.name().hash(&mut digest),
        op if PASSING.contains(&op) => return inputs.next().unwrap(),
        "Sub" => inputs.collect::<Vec<_>>().hash(&mut digest),
        _ => {
            format!("{:?}", analysis.value_of(node).unwrap().tensor.unwrap().values().unwrap().get(0)).hash(&mut digest)
        }
    }
    digest.finish()
}

fn require_valid(graph: &crate::model::Graph) {
    assert_eq!((graph.duplicates(), graph.cyclic_nodes()), (&[][..], &[][..]));
    for node in graph.nodes() {
        assert!(node.edges().iter().all(|edge| edge.source().is_some()), "{} has a dangling input", node.name());
        assert!(node.edges().is_sorted_by_key(|edge| edge.is_control()));
        assert_eq!(node.inputs().count(), node.op_def().unwrap().input_arg.len());
        assert!(node.colocated_with().iter().all(|name| graph.find(name).is_some()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_and_binary_round_trips_lose_nothing(graph in any_graph()) {
        let stored = graph.encode_to_vec();
        let binary = opened(stored.clone());
        let result = plan(&binary, &Request::default()).unwrap();
        prop_assert_eq!(&encoded(&result, false).0, &stored);
        let (text, warnings) = encoded(&result, true);
        let back = encoded(&plan(&opened(text), &Request::default()).unwrap(), false).0;
        // Encoded again, since numbers may come back unpacked, and as bytes, since zeros have a sign.
        prop_assert_eq!((GraphDef::decode(&back[..]).unwrap().encode_to_vec(), warnings), (stored, vec![]));
    }

    #[test]
    fn rewrites_leave_valid_graphs_that_compute_the_same((text, output, other) in valid_graph(), cuts: bool) {
        let before = testing::analysis(&text);
        for operation in [Operation::Prune, Operation::Extract, Operation::Freeze] {
            let fed = if cuts && operation != Operation::Prune && other != output { other.as_str() } else { "" };
            let mut request = request(operation, &output);
            request.inputs.extend((!fed.is_empty()).then(|| fed.to_owned()));
            request.renames.push(Rename { old: output.clone(), new: "result".into() });
            let after = opened(encoded(&plan(&before, &request).unwrap(), false).0);
            let graph = after.model().main();
            require_valid(graph);
            prop_assert!(operation != Operation::Freeze || graph.nodes_of(Trait::Variable).next().is_none());
            // An extract leaves behind the assignments that give its variables their values.
            if operation != Operation::Extract || graph.nodes_of(Trait::Variable).next().is_none() {
                let wanted = meaning(&before, before.model().main().find(&output).unwrap(), fed);
                prop_assert_eq!(meaning(&after, graph.find("result").unwrap(), fed), wanted);
            }
        }
    }
}
