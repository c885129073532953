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
    assert_eq!(Query::parse("REL").highlights("é/relu"), [2, 3, 4]);
    assert_eq!(Query::parse("mm").highlights("fc/MatMul"), [3, 6]);
}
