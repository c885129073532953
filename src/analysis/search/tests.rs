use super::*;
use crate::testing;

const GRAPH: &str = r#"meta_graphs {
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "op" op: "Placeholder" attr { key: "dtype" value { type: DT_INT64 } } }
    node { name: "relu/bias" op: "Neg" input: "x" }
    node { name: "block/deep/Relu" op: "Relu" input: "relu/bias" }
    node { name: "block/prelu" op: "Relu6" input: "block/deep/Relu" }
    node { name: "probs" op: "Softmax" input: "block/prelu" }
    node { name: "gradients/Relu" op: "ReluGrad" input: "x" input: "block/deep/Relu" }
    node { name: "save/SaveV2" op: "SaveV2" }
    library { function { signature { name: "f" } node_def { name: "inner/Tanh" op: "Tanh" } } }
  }
  signature_def { key: "classify" value { outputs { key: "scores" value { name: "probs:0" } } } }
}"#;

fn found(searcher: &mut Searcher, text: &str) -> Vec<String> {
    let analysis = testing::analysis(GRAPH);
    let results = searcher.search(&analysis, &Query::parse(text), 100, &AtomicBool::new(false)).unwrap().unwrap();
    assert_eq!(results.total, results.hits.len(), "{text}");
    results.hits.iter().map(|hit| analysis.model().node(hit.node).name().to_owned()).collect()
}

fn find(text: &str) -> Vec<String> {
    found(&mut Searcher::default(), text)
}

#[test]
fn an_exact_name_is_first_however_it_is_pasted() {
    for text in ["x", "x:0", "^x", "import/x:0", " 'x:0' "] {
        assert_eq!(find(text)[0], "x");
    }
    assert_eq!(find("op:0"), ["op"]);
    assert_eq!(find("gradients/Relu")[0], "gradients/Relu");
    assert_eq!(find("inner/Tanh:y:0"), ["inner/Tanh"]);
}

#[test]
fn last_parts_come_before_scopes_and_the_model_before_its_gradients() {
    assert_eq!(find("relu"), ["block/deep/Relu", "block/prelu", "relu/bias", "gradients/Relu"]);
}

#[test]
fn words_combine_and_filters_filter() {
    assert_eq!(find("relu deep"), ["block/deep/Relu"]);
    assert_eq!(find("bdr"), ["block/deep/Relu"]);
    assert_eq!(find("op:relu"), ["block/deep/Relu"]);
    assert_eq!(find("op:soft,tanh"), ["probs", "inner/Tanh"]);
    assert_eq!(find("dtype:int64"), ["op"]);
    assert_eq!(find("relu upstream:block/deep/Relu"), ["block/deep/Relu", "relu/bias"]);
    assert_eq!(find("downstream:block/prelu"), ["block/prelu", "probs"]);
}

#[test]
fn signature_keys_and_the_word_output_find_their_tensors() {
    for text in ["scores", "classify", "output"] {
        assert_eq!(find(text)[0], "probs");
    }
}

#[test]
fn typing_and_erasing_give_the_same_as_a_fresh_search() {
    let mut searcher = Searcher::default();
    for text in ["r", "re", "relu", "relu b", "rel", "op:re", "op:relu", "op:relu6", "import", "import/x", ""] {
        assert_eq!(found(&mut searcher, text), find(text), "{text}");
    }
}

#[test]
fn highlights_count_characters() {
    assert_eq!(Query::parse("REL").highlights("é/relu", "", false), [2, 3, 4]);
    assert_eq!(Query::parse("mm").highlights("fc/MatMul", "", false), [3, 6]);
}

/// A classifier in training, none of whose names says what it is.
const TRAINING: &str = r#"
  node { name: "a" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
  node { name: "b" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
  node { name: "net/weights" op: "VariableV2" attr { key: "dtype" value { type: DT_FLOAT } } }
  node { name: "cond/pred_id" op: "Relu" input: "a" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "net/c" op: "MatMul" input: ["cond/pred_id", "net/weights"] attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "preds/d" op: "Softmax" input: "net/c" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "e" op: "SoftmaxCrossEntropyWithLogits" input: ["net/c", "b"] attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "axis" op: "Const" attr { key: "dtype" value { type: DT_INT32 } } }
  node { name: "f" op: "Mean" input: ["e", "axis"] attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "gradients/net/c" op: "MatMul" input: ["cond/pred_id", "e:1"] attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "g" op: "ApplyGradientDescent" input: ["net/weights", "axis", "gradients/net/c"] }
"#;

fn results(analysis: &Analysis, text: &str) -> Results {
    Searcher::default().search(analysis, &Query::parse(text), 100, &AtomicBool::new(false)).unwrap().unwrap()
}

/// The best result, with a `~` before a near one.
fn best(analysis: &Analysis, text: &str) -> String {
    let results = results(analysis, text);
    let hit = results.hits.first().unwrap_or_else(|| panic!("nothing matches {text}"));
    format!("{}{}", if hit.is_near { "~" } else { "" }, analysis.model().node(hit.node).name())
}

#[test]
fn a_word_for_a_purpose_finds_the_tensor_by_any_name() {
    let analysis = testing::analysis(TRAINING);
    let expected = [
        ("out,OUTPUT,output node,pred,result,prob,softmax", "preds/d"),
        ("ouput,sofmtax", "~preds/d"),
        ("final output,output probabilities,predicted class", "preds/d"),
        ("inp,input tensor name,placeholder,input image", "a"),
        ("logits,logi", "net/c"),
        ("loss,cost", "f"),
        ("label,targets", "b"),
        ("wieghts,net/weigths", "~net/weights"),
        ("matmul node", "net/c"),
    ];
    for (texts, name) in expected {
        texts.split(',').for_each(|text| assert_eq!(best(&analysis, text), name, "{text}"));
    }
}

#[test]
fn only_the_main_outputs_are_called_likely() {
    let analysis = testing::analysis(TRAINING);
    for (text, expected) in [("out", &["likely output", "other candidate"][..]), ("net/c", &["other candidate"])] {
        let hits = results(&analysis, text).hits;
        let reasons: Vec<_> = hits.iter().filter_map(|hit| hit.reason.as_ref()).map(Reason::describe).collect();
        assert_eq!(reasons, expected, "{text}");
    }
}

#[test]
fn a_purpose_that_the_model_lacks_is_said_to_be_missing() {
    let nodes = ["long/blocks/sums", "Prod"].map(|name| format!("node {{ name: '{name}' op: 'NoOp' }}"));
    let analysis = testing::analysis(&nodes.concat());
    for (text, noun, near) in [("loss", "loss", 0), ("prob", "probabilities", 1)] {
        let Results { hits, advice, .. } = results(&analysis, text);
        assert!(hits.len() == near && hits.iter().all(|hit| hit.is_near), "{text}");
        assert_eq!(advice[0], format!("This model has nothing that is known as its {noun}."));
    }
}

#[test]
fn a_name_is_found_under_a_prefix_and_in_a_message() {
    let analysis = testing::analysis(TRAINING);
    let pasted = [
        "prefix/net/c:0",
        "import_1/net/c",
        "c:0",
        "“net/c:0”",
        "graph.get_tensor_by_name('prefix/net/c:0')",
        "You must feed a value for placeholder tensor 'net/c' with dtype float and shape [?,784]",
        r#"KeyError: "The name 'prefix/net/c:0' refers to a Tensor which does not exist.""#,
        "It doesn't fit: a b [[{{node StatefulPartitionedCall/net/c}}]]",
        "[[Node: net/c = MatMul[T=DT_FLOAT](a, b)]]",
        "<tf.Tensor 'net/c:0' shape=(None, 10) dtype=float32>",
        "Input 0 of net/c was passed float from a incompatible with float_ref.",
        "--output_arrays=net/c",
    ];
    pasted.into_iter().for_each(|text| assert_eq!(best(&analysis, text), "net/c", "{text}"));
    assert_eq!(results(&analysis, "prefix/e:1").hits[0].port, Some(1));
}

#[test]
fn a_scope_that_the_graph_has_is_not_taken_for_a_prefix() {
    let nodes = ["Relu", "model/conv/Relu"].map(|name| format!("node {{ name: '{name}' op: 'Relu' }}"));
    let analysis = testing::analysis(&nodes.concat());
    for (text, name) in
        [("conv/Relu", "model/conv/Relu"), ("model/cnov/Relu:0", "~model/conv/Relu"), ("x/Relu", "Relu")]
    {
        assert_eq!(best(&analysis, text), name);
    }
}

#[test]
fn near_matches_follow_every_true_one() {
    let nodes = ["Softmax", "deep/old_sofmtax_copy"].map(|name| format!("node {{ name: '{name}' op: 'NoOp' }}"));
    let hits = results(&testing::analysis(&nodes.concat()), "sofmtax").hits;
    assert_eq!(
        hits.iter().map(|hit| (hit.node.node.index(), hit.is_near)).collect::<Vec<_>>(),
        [(1, false), (0, true)]
    );
}

#[test]
fn letters_that_are_there_by_chance_give_way_to_a_slip_but_an_abbreviation_does_not() {
    let nodes = ["fc/kernel", "fc/kernel/Momentum", "weights/read", "read", "scores", "sparse_cross_entropy/Sum"];
    let analysis = testing::analysis(&nodes.map(|name| format!("node {{ name: '{name}' op: 'NoOp' }}")).concat());
    assert_eq!(best(&analysis, "scroes"), "~scores");
    assert_eq!([best(&analysis, "kernle"), best(&analysis, "wread")], ["~fc/kernel", "weights/read"]);
}

#[test]
fn a_signature_key_is_found_with_a_slip() {
    assert_eq!(best(&testing::analysis(GRAPH), "scroes"), "~probs");
}

#[test]
fn no_match_comes_with_the_closest_names() {
    let Results { hits, advice, .. } = results(&testing::analysis(TRAINING), "nte/wieghts");
    assert!(hits.is_empty() && advice[0].starts_with("The closest names are net/weights"), "{advice:?}");
}

#[test]
fn formats_that_state_their_ends_have_the_same_words() {
    let analysis = testing::open("tests/fixtures/tflite/int8.tflite");
    let ends = analysis.model().ends.as_ref().unwrap();
    assert_eq!(results(&analysis, "result").hits[0].tensor(), ends.outputs[0]);
    assert_eq!(results(&analysis, "inptu").hits[0].tensor(), ends.inputs[0]);
    assert_eq!(analysis.model().node(results(&analysis, "fullyconnected").hits[0].node).op(), "FULLY_CONNECTED");
}

#[test]
fn the_best_of_many_matches_are_found_and_all_are_counted() {
    let nodes: String = (0..1500).rev().map(|index| format!("node {{ name: 'all/n{index}' op: 'NoOp' }}")).collect();
    let analysis = testing::analysis(&nodes);
    let Results { hits, total, .. } = results(&analysis, "all/n");
    assert_eq!((hits.len(), total), (100, 1500));
    assert!(hits.iter().all(|hit| analysis.model().node(hit.node).name().len() <= "all/n99".len()));
}

/// The function and the name of each result in one form of a small Keras network.
fn found_in_network(form: &str, text: &str) -> Vec<(String, String)> {
    let analysis = testing::open(&format!("tests/fixtures/layers/{form}"));
    let results = Searcher::default().search(&analysis, &Query::parse(text), 500, &AtomicBool::new(false));
    let nodes = results.unwrap().unwrap().hits.into_iter().map(|hit| analysis.model().node(hit.node));
    nodes.map(|node| (node.graph().name().to_owned(), node.name().to_owned())).collect()
}

fn layers_found(text: &str) -> Vec<String> {
    let mut names: Vec<_> = found_in_network("small.h5.gz", text).into_iter().map(|found| found.1).collect();
    names.sort();
    names
}

#[test]
fn the_serving_function_comes_before_arguments_handles_and_other_traces() {
    let hits = found_in_network("keras2", "stem_conv");
    assert!(hits[0].0.contains("_wrapped_model") && hits[0].1 == "small/stem_conv/Conv2D", "{hits:#?}");
    let last_served = hits.iter().rposition(|hit| hit.0.contains("_wrapped_model")).unwrap();
    assert!(hits[..last_served].iter().all(|hit| !hit.0.contains("_layer_call_")), "{hits:#?}");
}

#[test]
fn a_shape_is_found_however_it_is_written() {
    for text in ["[?, 16, 4]", "(None, 16, 4)", "shape:16x4", "shape=(None, 16, 4)", "[-1,16,4]"] {
        assert_eq!(layers_found(text), ["attend", "norm", "skip", "steps"], "{text}");
    }
    assert_eq!(layers_found("norm [16, 4]"), ["norm"]);
    assert_eq!(layers_found("shape:3,3,2,4").len(), 1);
}

#[test]
fn an_attribute_is_found_by_its_value() {
    assert_eq!(layers_found("strides=2"), ["stem_conv"]);
    assert_eq!(layers_found("kernel_size=(1, 1) block"), ["block1_mix", "block2_mix", "block3_mix"]);
    assert_eq!(layers_found("attr:softmax"), ["classes"]);
    assert_eq!(found_in_network("keras2", "strides=2 padding=same")[0].1, "small/stem_conv/Conv2D");
}

#[test]
fn a_tflite_tensor_is_found_by_its_index() {
    for text in ["0", "#0", "index:0"] {
        assert!(found_in_network("small.tflite.gz", text)[0].1.contains("image"), "{text}");
    }
}

#[test]
fn a_long_search_has_a_preview_with_the_exact_name_and_a_short_one_has_none() {
    let nodes = (0..PREVIEWED_FROM).map(|index| format!("node {{ name: 'n{index}' op: 'NoOp' }}"));
    let analysis = testing::analysis(&(nodes.collect::<String>() + "node { name: 'n' op: 'NoOp' }"));
    let (mut searcher, cancel) = (Searcher::default(), AtomicBool::new(false));
    analysis.interface();
    let preview = searcher.preview(&analysis, &Query::parse("n"), 3, &cancel).unwrap();
    let names: Vec<_> = preview.hits.iter().map(|hit| analysis.model().node(hit.node).name()).collect();
    assert_eq!(names, ["n", "n0", "n1"]);

    let whole = searcher.search(&analysis, &Query::parse("n"), 3, &cancel).unwrap().unwrap();
    assert_eq!(whole.total, PREVIEWED_FROM + 1);
    searcher.search(&analysis, &Query::parse("n777"), 3, &cancel);
    assert!(searcher.preview(&analysis, &Query::parse("n7777"), 3, &cancel).is_none());
}
