//! Whether frozen graphs give TensorFlow's numbers is checked by `scripts/check_surgery.py`.

use super::*;

const REFERENCE: &str = "start Const; w VariableV2; w/Assign Assign w start; x Placeholder;";
const RESOURCE: &str = "start Const; w VarHandleOp; w/Assign AssignVariableOp w start; x Placeholder;";

fn freezing() -> Request {
    request(Operation::Freeze, "y")
}

fn frozen(variable: &str, rest: &str) -> String {
    outline(&graph(&format!("{variable}{rest}")), &freezing()).replace("w Const; ", "").replace("x Placeholder; ", "")
}

/// The handle `w` goes through a call, or through both branches of an `If`, to `op`.
fn calling(caller: &str, op: &str) -> String {
    let function = |attr| format!("attr {{ key: '{attr}' value {{ func {{ name: 'f' }} }} }}");
    let (inputs, functions) = match caller {
        "If" => ("['x', 'w']", function("then_branch") + &function("else_branch")),
        _ => ("'w'", function("f")),
    };
    format!(
        "{} node {{ name: 'y' op: '{caller}' input: {inputs} {functions}
            attr {{ key: 'Tin' value {{ list {{ type: DT_RESOURCE }} }} }}
            attr {{ key: 'Tout' value {{ list {{ type: DT_FLOAT }} }} }} }}
        library {{ function {{
            signature {{ name: 'f' input_arg {{ name: 'h' type: DT_RESOURCE }} output_arg {{ name: 'r' type: DT_FLOAT }} }}
            node_def {{ name: 'read' op: 'ReadVariableOp' input: 'h' }}
            node_def {{ name: 'other' op: '{op}' input: 'h' }}
            ret {{ key: 'r' value: 'read:value:0' }} control_ret {{ key: 'other' value: 'other' }} }} }}",
        graph(RESOURCE)
    )
}

#[test]
fn reference_ops_become_plain_ones() {
    assert_eq!(frozen(REFERENCE, "s RefSwitch w x; y RefIdentity s:1"), "s Switch w x; y Identity s:1");
}

#[test]
fn reads_of_a_handle_become_ops_on_the_value() {
    assert_eq!(frozen(RESOURCE, "y ReadVariableOp w ^x"), "y Identity w ^x");
    assert_eq!(frozen(RESOURCE, "y ResourceGather w x"), "y/axis Const; y GatherV2 w x y/axis");
    assert_eq!(frozen(RESOURCE, "y VariableShape w"), "y Shape w");
}

#[test]
fn a_call_is_inlined_under_its_own_name() {
    let result = outline(&calling("StatefulPartitionedCall", "VariableShape"), &freezing());
    assert_eq!(result, "w Const; y/read Identity w; y IdentityN y/read");
}

#[test]
fn a_tensor_inside_a_call_can_be_an_output_or_an_input() {
    let text = calling("StatefulPartitionedCall", "VariableShape")
        .replace("name: 'y'", "name: 'StatefulPartitionedCall'")
        + "node { name: 'y' op: 'Softmax' input: 'StatefulPartitionedCall' }";
    assert_eq!(outline(&text, &request(Operation::Freeze, "read")), "w Const; read Identity w");
    let text = text.replace("input: 'h' }", "input: 'h' attr { key: 'dtype' value { type: DT_FLOAT } } }");
    let cut = Request { inputs: vec!["read".into()], ..freezing() };
    assert_eq!(outline(&text, &cut), "read Placeholder; y Softmax read");
    assert!(refusal(&text, &request(Operation::Extract, "read")).contains("inside a function"));
}

#[test]
fn a_branch_keeps_its_functions_retyped() {
    let result = rewritten(&calling("If", "VariableShape"), &freezing()).unwrap();
    let [function] = &result.library.unwrap().function[..] else { panic!("one function is called") };
    assert_eq!(function.signature.as_ref().unwrap().input_arg[0].r#type, 1);
    assert_eq!((&*function.node_def[0].op, &*function.ret["r"]), ("Identity", "read:output:0"));
    assert_eq!(result.node[2].attr["Tin"].clone().into_list().unwrap().r#type, [1]);
}

#[test]
fn a_write_is_refused_wherever_it_is() {
    let graphs = [
        (graph(&format!("{REFERENCE} y AssignAdd w x")), "y (AssignAdd)"),
        (calling("StatefulPartitionedCall", "AssignAddVariableOp"), "y/other (AssignAddVariableOp)"),
        (calling("If", "ResourceScatterAdd"), "other (ResourceScatterAdd) in function f"),
    ];
    for (text, culprit) in graphs {
        assert!(refusal(&text, &freezing()).contains(&format!("{culprit} writes to the variable w")), "{culprit}");
    }
}

#[test]
fn other_state_and_unknown_uses_are_refused() {
    let why = |rest: &str| refusal(&graph(&format!("{RESOURCE}{rest}")), &freezing());
    assert!(why("y Custom w").contains("y (Custom) is an unknown op"));
    assert!(
        why("t MutableHashTableV2; y LookupTableFindV2 t x x").contains("t (MutableHashTableV2) is a lookup table")
    );
    assert!(
        why("t HashTableV2; fill InitializeTableFromTextFileV2 t x; y LookupTableFindV2 t x x").contains("add fill to")
    );
}

#[test]
fn an_untrained_value_needs_consent() {
    let request = Request { initial_values: false, ..freezing() };
    assert!(refusal(&graph(&format!("{REFERENCE} y Relu w")), &request).contains("only its initial value is stored"));
}

#[test]
fn over_two_gibibytes_are_refused_without_being_expanded() {
    let text = graph(&format!("{REFERENCE} y Relu w"))
        .replace("float_val", "tensor_shape { dim { size: 536870912 } } float_val");
    assert!(refusal(&text, &freezing()).contains("more than 2 GiB"));
}

#[test]
fn a_node_that_makes_way_for_one_key_does_not_take_another() {
    let text = format!(
        "meta_graphs {{ graph_def {{ {}
            node {{ name: 'y' op: 'PartitionedCall' input: ['p', 'q', 'x']
                attr {{ key: 'Tout' value {{ list {{ type: DT_FLOAT }} }} }} }} }}
            signature_def {{ key: 'serving_default' value {{
                inputs {{ key: 'x' value {{ name: 'p:0' }} }} inputs {{ key: 'x_1' value {{ name: 'q:0' }} }}
                outputs {{ key: 'y' value {{ name: 'y:0' }} }} }} }} }}",
        graph("p Placeholder; q Placeholder; x Const")
    );
    assert_eq!(
        outline(&text, &request(Operation::Freeze, "")),
        "x Placeholder; x_1 Placeholder; x_2 Const; y_1 PartitionedCall x x_1 x_2; y Identity y_1"
    );
}

/// `y` looks up a table whose values are looked up in another, `depth` tables in all.
fn chained_tables(depth: usize) -> String {
    let level = |at: usize| {
        let values = if at == 1 { "k".to_owned() } else { format!("found{}", at - 1) };
        format!(
            "t{at} HashTableV2; fill{at} LookupTableImportV2 t{at} k {values}; found{at} LookupTableFindV2 t{at} k k;"
        )
    };
    graph(&format!("k Const; {} y Add found{depth} found1", (1..=depth).map(level).collect::<String>()))
        // A lookup of unknown type might pass its table on.
        .replace("key: 'T'", "key: 'Tout'")
}

#[test]
fn chained_tables_are_each_filled_before_their_lookup() {
    // `y` needs the first table too, so the others are 16 deep.
    let text = chained_tables(17);
    let frozen = outline(&text, &freezing());
    let extracted = outline(&text, &request(Operation::Extract, "y"));
    for at in 1..=17 {
        assert!(frozen.contains(&format!("found{at} LookupTableFindV2 t{at} k k ^fill{at};")), "{frozen}");
        assert!(extracted.contains(&format!("fill{at} LookupTableImportV2")), "{extracted}");
    }
    for operation in [Operation::Freeze, Operation::Extract] {
        assert!(refusal(&chained_tables(18), &request(operation, "y")).contains("more than 16 deep"));
    }
}
