use std::fmt::Write;
use std::io::Read;

use serde_json::Value;

use super::*;
use crate::model::ROOT;
use crate::testing;

const FIXTURE: &str = "tests/fixtures/shapes";

fn dims(sizes: &[i64]) -> String {
    sizes.iter().map(|size| format!("dim {{ size: {size} }} ")).collect()
}

fn placeholder(name: &str, sizes: &[i64]) -> String {
    node(name, "Placeholder", &[], &format!("attr {{ key: 'shape' value {{ shape {{ {} }} }} }}", dims(sizes)))
}

fn ints(name: &str, values: &[i64]) -> String {
    let tensor = format!("dtype: DT_INT32 tensor_shape {{ {} }} int_val: {values:?}", dims(&[values.len() as i64]));
    node(name, "Const", &[], &format!("attr {{ key: 'value' value {{ tensor {{ {tensor} }} }} }}"))
}

fn node(name: &str, op: &str, inputs: &[&str], attrs: &str) -> String {
    format!("node {{ name: '{name}' op: '{op}' input: {inputs:?} {attrs} }}\n")
}

/// `name(x) = y`, where `body` lists nodes and `y` is one of their outputs.
fn function(name: &str, body: &[String], result: &str) -> String {
    let body = body.concat().replace("node {", "node_def {");
    let signature =
        format!("name: '{name}' input_arg {{ name: 'x' type: DT_FLOAT }} output_arg {{ name: 'y' type: DT_FLOAT }}");
    format!("library {{ function {{ signature {{ {signature} }} {body} ret {{ key: 'y' value: '{result}' }} }} }}\n")
}

fn analyse(parts: &[String], inputs: &[&str]) -> Analysis {
    let inputs: Vec<InputShape> = inputs.iter().map(|input| input.parse().unwrap()).collect();
    Analysis::with_input_shapes(testing::model(&(parts.concat() + "versions { producer: 100 }")), &inputs).unwrap()
}

fn shape(analysis: &Analysis, function: Option<&str>, name: &str) -> String {
    analysis.shapes().of(analysis.model().require_node(name, function).unwrap().output().key()).to_string()
}

fn dense() -> Vec<String> {
    let layers = [node("rows", "Reshape", &["x", "to"], ""), node("y", "MatMul", &["rows", "w"], "")];
    [&[placeholder("x", &[-1, 6, 4]), placeholder("w", &[4, 5]), ints("to", &[-1, 4])], &layers[..]].concat()
}

#[test]
fn shapes_and_multiply_adds_are_tensorflows() {
    let analysis = testing::open(&format!("{FIXTURE}/graph.pb.gz"));
    let packed = std::fs::File::open(format!("{}/{FIXTURE}/answers.json.gz", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(packed).read_to_string(&mut text).unwrap();
    let answers: Value = serde_json::from_str(&text).unwrap();
    let (graph, shapes) = (analysis.model().main(), analysis.shapes());
    let read = |dims: &Value| dims.as_array().map(|dims| Shape::new(dims.iter().map(|size| size.as_i64().unwrap())));
    let fit = |ours: &Shape, theirs: &Shape| fact::Fact::from(ours).unify(&theirs.into()).is_some();

    let (mut total, mut missed) = (0, 0);
    for (name, answer) in answers["shapes"].as_object().unwrap() {
        let ours = shapes.of(graph.lookup(name).unwrap().output().key());
        let [built, ran] = [0, 1].map(|index| read(&answer[index]).unwrap_or_default());
        // Where TensorFlow disagrees with itself, either answer will do.
        let is_right = if fit(&built, &ran) {
            fit(&ours, &built) && fit(&ours, &ran)
        } else {
            fit(&ours, &built) || fit(&ours, &ran)
        };
        assert!(is_right, "{name}: {ours}, but {built} when built and {ran} when run");
        (total, missed) = (total + 1, missed + usize::from(!ours.refines(&built)));
    }
    assert!(total > 5000 && missed * 50 < total, "{missed} of {total} are less precise than TensorFlow's");
    for (name, count) in answers["multiply_adds"].as_object().unwrap() {
        let ours = shapes.multiply_adds(graph.find(name).unwrap().key()).unwrap();
        // TensorFlow counts a node once. The one loop that has a product and a counter runs five times.
        let count = count.as_u64().unwrap() * if name.contains("/while/") && !ours.in_loop { 5 } else { 1 };
        assert!(ours.uncounted > 0 || ours.fixed == count, "{name}: {ours}, not {count}");
    }
    assert_eq!(shapes.warnings(analysis.model()), [""; 0]);
}

#[test]
fn work_is_counted_per_example_when_the_batch_is_folded_into_other_axes() {
    let count = |inputs| analyse(&dense(), inputs).inference_multiply_adds();
    assert_eq!(count(&[]), MultiplyAdds { per_example: 6 * 4 * 5, ..MultiplyAdds::default() });
    assert_eq!(count(&["x:0=3x6x4"]), MultiplyAdds { fixed: 3 * 6 * 4 * 5, ..MultiplyAdds::default() });
}

#[test]
fn an_open_size_that_is_not_the_batch_leaves_work_uncounted() {
    let mut graph = dense();
    graph[0] = placeholder("x", &[1, -1, 4]);
    assert_eq!(
        analyse(&graph, &[]).inference_multiply_adds(),
        MultiplyAdds { uncounted: 1, ..MultiplyAdds::default() }
    );
}

#[test]
fn a_conflict_inside_a_function_names_its_node() {
    let body = [ints("to", &[2, 3]), node("r", "Reshape", &["x", "to:output:0"], "")];
    let graph = [placeholder("in", &[-1]), node("call", "f", &["in"], ""), function("f", &body, "r:output:0")];
    assert_eq!(analyse(&graph, &["in=6"]).input_shape_warnings(), [""; 0]);
    let warnings = analyse(&graph, &["in=7"]).input_shape_warnings();
    assert!(warnings[0].starts_with("shapes conflict at r (Reshape) in function f: [7] cannot be"), "{warnings:?}");
}

#[test]
fn a_stored_shape_adds_to_the_inferred_one_unless_they_disagree() {
    let noted = |sizes| format!("attr {{ key: '_output_shapes' value {{ list {{ shape {{ {} }} }} }} }}", dims(sizes));
    let graph = [
        placeholder("x", &[-1, 3]),
        node("a", "Relu", &["x"], &noted(&[2, -1])),
        node("b", "Relu", &["a"], &noted(&[2, 4])),
    ];
    let analysis = analyse(&graph, &[]);
    assert_eq!([shape(&analysis, None, "a"), shape(&analysis, None, "b")], ["[2, 3]", "[2, ?]"]);
    assert_eq!(analysis.shapes().warnings(analysis.model()).len(), 1);
}

#[test]
fn a_function_shows_what_its_calls_have_in_common() {
    let calls = [node("p", "f", &["a"], ""), node("q", "f", &["b"], "")];
    let library = function("f", &[node("r", "Relu", &["x"], "")], "r:activations:0");
    let analysis = analyse(&[placeholder("a", &[1, 3]), placeholder("b", &[2, 3]), calls.concat(), library], &[]);
    let found = [shape(&analysis, None, "p"), shape(&analysis, None, "q"), shape(&analysis, Some("f"), "r")];
    assert_eq!(found, ["[1, 3]", "[2, 3]", "[?, 3]"]);
}

#[test]
fn recursion_claims_nothing_that_a_deeper_call_would_change() {
    let body = [node("wider", "Pack", &["x", "x"], ""), node("again", "f", &["wider:output:0"], "")];
    let analysis =
        analyse(&[placeholder("in", &[3]), node("call", "f", &["in"], ""), function("f", &body, "again:y:0")], &[]);
    assert_eq!([shape(&analysis, None, "call"), shape(&analysis, Some("f"), "wider")], ["?", "?"]);
}

#[test]
fn calls_that_nest_deeply_and_multiply_come_to_an_end() {
    let mut graph = vec![placeholder("in", &[1]), node("call", "f0", &["in"], "")];
    for level in 0..2000 {
        let mut body = vec![ints("by", &[2]), node("twice", "Tile", &["x", "by:output:0"], "")];
        body.extend(
            [("a", "x"), ("b", "twice:output:0")]
                .map(|(name, input)| node(name, &format!("f{}", level + 1), &[input], "")),
        );
        graph.push(function(&format!("f{level}"), &body, "twice:output:0"));
    }
    let analysis = analyse(&graph, &[]);
    assert_eq!([shape(&analysis, None, "call"), shape(&analysis, Some("f1999"), "twice")], ["[2]", "[?]"]);
}

/// Each variable takes the value of the next, so a change at the end needs a round for each to reach the first.
#[test]
fn a_loop_that_settles_slowly_is_left_unknown() {
    let (mut graph, count) = (placeholder("start", &[2]) + &placeholder("other", &[3]), 3 * engine::MAX_ROUNDS);
    for index in 0..count {
        let next = if index + 1 == count { "other".to_owned() } else { format!("m{}", index + 1) };
        let merge = node(&format!("m{index}"), "Merge", &["start", &format!("n{index}")], "");
        write!(graph, "{merge}{}", node(&format!("n{index}"), "NextIteration", &[&next], "")).unwrap();
    }
    assert_eq!(shape(&analyse(&[graph], &[]), None, "m0"), "?");
}

#[test]
fn no_rule_panics_on_inputs_and_attributes_that_make_no_sense() {
    let mut seed = 1u64;
    let mut below = |count: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % count
    };
    let numbers = [0, 1, 1, 2, 3, 4, -1, -2, 64, i32::MAX.into(), i64::MAX, i64::MIN];
    let mut graph = Vec::new();
    for index in 0..200 {
        let values: Vec<_> = (0..below(6)).map(|_| numbers[below(numbers.len())]).collect();
        graph.push(
            [placeholder, ints][index % 2](&format!("n{index}"), &values)
                .replace("INT32", "INT64")
                .replace("int_val", "int64_val"),
        );
    }
    for op in rules::ops().flat_map(|op| [op; 12]) {
        let def = crate::proto::ops::stock(op).unwrap();
        let mut attrs = String::new();
        for name in def.attr.iter().map(|attr| attr.name.as_str()) {
            let list: Vec<_> = (0..4 + below(2)).map(|_| numbers[below(numbers.len())]).collect();
            let value = match name {
                "T" | "DstT" | "type" | "out_type" => "type: DT_INT64".to_owned(),
                "padding" => format!("s: '{}'", ["SAME", "VALID", "EXPLICIT"][below(3)]),
                "strides" | "ksize" | "ksizes" | "rates" | "squeeze_dims" => format!("list {{ i: {list:?} }}"),
                _ if def.attr.iter().any(|attr| {
                    attr.name == name && attr.default_value.as_ref().is_some_and(|value| value.int().is_none())
                }) =>
                {
                    continue;
                }
                _ => format!("i: {}", list[0]),
            };
            write!(attrs, "attr {{ key: '{name}' value {{ {value} }} }} ").unwrap();
        }
        let sources = if below(4) == 0 { graph.len() } else { 200 };
        let inputs: Vec<_> =
            (0..(def.input_arg.len() + below(3)).saturating_sub(1)).map(|_| format!("n{}", below(sources))).collect();
        graph.push(node(
            &format!("n{}", graph.len()),
            op,
            &inputs.iter().map(String::as_str).collect::<Vec<_>>(),
            &attrs,
        ));
    }
    assert!(analyse(&graph, &[]).shapes().conflicts.len() > 100);
}

#[test]
fn input_shapes_are_read_as_people_write_them() {
    let read = |text: &str| text.parse::<InputShape>().map_err(|error| error.cause.clone());
    for spelling in ["x=[?, 2]", "x=(None, 2)", "x=-1x2"] {
        assert_eq!(read(spelling), read("x=?,2"));
    }
    assert!(read("x=").is_ok());
    assert_eq!([read("1,2"), read("x=1,-2")], [Err("it names no input".into()), Err("'-2' is not a size".into())]);
}

#[test]
fn each_call_of_a_function_has_its_own_shapes_and_multiply_adds() {
    let calls = [node("p", "f", &["a"], ""), node("q", "f", &["b"], "")];
    let library = function("f", &[node("r", "MatMul", &["x", "x"], "")], "r:product:0");
    let analysis = analyse(&[placeholder("a", &[2, 2]), placeholder("b", &[3, 3]), calls.concat(), library], &[]);
    let (model, shapes) = (analysis.model(), analysis.shapes());
    let within = |caller: &str| {
        let call =
            model.call_tree().made_by(Instance { call: ROOT, node: model.main().find(caller).unwrap().id() }).next();
        let instance = Instance { call: call.unwrap(), node: model.function("f").unwrap().find("r").unwrap().id() };
        (
            shapes.of_instance(InstanceOutput { instance, port: 0 }).to_string(),
            shapes.multiply_adds_of(instance).unwrap().fixed,
        )
    };
    assert_eq!([within("p"), within("q")], [("[2, 2]".to_owned(), 8), ("[3, 3]".to_owned(), 27)]);
}

/// `i = 1; while TEST(i, 8): x = x · x; i += 2`, for an `x` of shape `[3, 3]`.
fn loop_with_test(test: &str) -> MultiplyAdds {
    let int = "attr { key: 'T' value { type: DT_INT32 } }";
    let function = |name: &str, body: &[String], results: &[&str]| {
        let mut signature =
            format!("name: '{name}' input_arg {{ name: 'i' type: DT_INT32 }} input_arg {{ name: 'x' type: DT_FLOAT }}");
        let mut body = body.concat().replace("node {", "node_def {");
        for (index, result) in results.iter().enumerate() {
            write!(signature, " output_arg {{ name: 'y{index}' }}").unwrap();
            write!(body, " ret {{ key: 'y{index}' value: '{result}' }}").unwrap();
        }
        format!("function {{ signature {{ {signature} }} {body} }}")
    };
    let condition = function("test", &[ints("end", &[8]), node("go", test, &["i", "end:output:0"], int)], &["go:z:0"]);
    let body =
        [ints("step", &[2]), node("next", "AddV2", &["i", "step:output:0"], int), node("y", "MatMul", &["x", "x"], "")];
    let library = format!("library {{ {condition} {} }}", function("body", &body, &["next:z:0", "y:product:0"]));
    let attrs =
        "attr { key: 'cond' value { func { name: 'test' } } } attr { key: 'body' value { func { name: 'body' } } }";
    let analysis = analyse(
        &[ints("start", &[1]), placeholder("in", &[3, 3]), node("loop", "While", &["start", "in"], attrs), library],
        &[],
    );
    analysis.shapes().multiply_adds(analysis.model().main().find("loop").unwrap().key()).unwrap()
}

#[test]
fn a_loop_counts_as_often_as_its_counter_lets_it_run() {
    assert_eq!(loop_with_test("Less"), MultiplyAdds { fixed: 4 * 27, ..MultiplyAdds::default() });
    assert_eq!(loop_with_test("NotEqual"), MultiplyAdds { fixed: 27, in_loop: true, ..MultiplyAdds::default() });
}

/// The sizes are those of a run in Keras 3, whose `output_shape` leaves the halving out.
#[test]
fn a_gated_linear_unit_halves_the_last_axis() {
    let config = r#"{"class_name": "Sequential", "keras_version": "3.8.0", "config": {"name": "m", "layers": [
        {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 4]}},
        {"class_name": "Dense", "config": {"name": "d", "units": 12, "activation": "glu"}},
        {"class_name": "Activation", "config": {"name": "a", "activation": "glu"}}]}}"#;
    let folder = testing::folder_with(&[("m.json", config.as_bytes())]);
    let analysis = Analysis::new(crate::format::open(&folder.path().join("m.json"), &Default::default()).unwrap());
    assert_eq!(["d", "a"].map(|name| shape(&analysis, None, name)), ["[?, 6]", "[?, 3]"]);
}

#[test]
fn chained_calls_are_followed_40_deep() {
    let shape_at = |depth| shape(&analyse(&[testing::nested_calls(depth, 1, "Neg")], &[]), None, "y");
    assert_eq!([40, 41].map(shape_at), ["[2]", "?"]);
}
