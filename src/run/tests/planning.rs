//! What a plan runs and refuses, and what an observer sees.

use crate::analysis::Analysis;
use crate::error::{ErrorKind, Result};
use crate::model::{CallId, Instance, InstanceOutput, Model};
use crate::progress::Progress;
use crate::run::{Array, Computed, Limits, Observer, Obstacle, Options, Plan, Request, in_main};
use crate::testing;

const FLOAT: &str = "attr { key: 'T' value { type: DT_FLOAT } }";
const INPUT: &str = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }";

fn node(name: &str, op: &str, inputs: &[&str]) -> String {
    format!("node {{ name: '{name}' op: '{op}' input: {inputs:?} {FLOAT} }}")
}

fn plan<'a>(analysis: &'a Analysis, feeds: &[&str], fetches: &[&str]) -> Plan<'a> {
    let named = |names: &[&str]| {
        names.iter().map(|name| in_main(analysis.model().main().require(name).unwrap().output())).collect()
    };
    Plan::new(analysis, Request::new(named(feeds), named(fetches)))
}

fn three() -> [Array; 1] {
    [Array::scalar(3f32).unwrap()]
}

/// The name of each node that ran, and where its first output was.
struct Seen<'a>(&'a Model, Vec<(&'a str, usize)>);

impl Observer for Seen<'_> {
    fn observe(&mut self, computed: &Computed<'_>) -> Result<()> {
        self.1.push((self.0.instance(computed.instance).name(), computed.outputs[0].1.bytes().as_ptr().addr()));
        Ok(())
    }
}

#[test]
fn only_what_is_needed_runs_and_a_last_user_reuses_the_buffer() {
    let nodes =
        [node("a", "Neg", &["x"]), node("b", "Square", &["a"]), node("c", "Add", &["b", "b"]), node("d", "Qr", &["x"])];
    let analysis = testing::analysis(&(INPUT.to_owned() + &nodes.concat()));
    let mut seen = Seen(analysis.model(), Vec::new());
    let outcome =
        plan(&analysis, &["x"], &["c"]).run(&three(), Options { observer: Some(&mut seen), ..Options::default() });
    assert_eq!(outcome.unwrap().fetched[0].as_ref().unwrap().real(), Ok(18.0));
    let (names, addresses): (Vec<_>, Vec<_>) = seen.1.into_iter().unzip();
    assert_eq!(names, ["x", "a", "b", "c"]);
    assert!(addresses[0] != addresses[1] && addresses[1] == addresses[2]);
}

#[test]
fn every_obstacle_is_named_before_computing_and_the_rest_can_run() {
    let nodes =
        [node("a", "Qr", &["x"]), node("b", "PyFunc", &["a"]), node("c", "ReadFile", &["b"]), node("d", "Neg", &["x"])];
    let analysis = testing::analysis(&(INPUT.to_owned() + &nodes.concat()));
    assert!(matches!(plan(&analysis, &[], &["d"]).obstacles(), [Obstacle::Unfed(_)]));
    let plan = plan(&analysis, &["x"], &["c", "d"]);
    let cause = plan.run(&three(), Options::default()).err().unwrap().cause.clone();
    assert!(
        ["Qr: the op is not supported (a)", "runs Python", "reads files"].iter().all(|part| cause.contains(part)),
        "{cause}"
    );
    let fetched = plan.run(&three(), Options { keep_going: true, ..Options::default() }).unwrap().fetched;
    assert!(fetched[0].is_err() && fetched[1].as_ref().unwrap().real() == Ok(-3.0));
}

#[test]
fn a_tensor_inside_a_function_can_be_fed_and_fetched() {
    let call = "node { name: 'call' op: 'PartitionedCall' input: 'x' attr { key: 'f' value { func { name: 'f' } } }
        attr { key: 'Tout' value { list { type: DT_FLOAT } } } }";
    let body = [node("a", "Neg", &["p"]), node("b", "Square", &["a:y:0"])].concat().replace("node {", "node_def {");
    let signature = "name: 'f' input_arg { name: 'p' type: DT_FLOAT } output_arg { name: 'r' type: DT_FLOAT }";
    let function = format!("signature {{ {signature} }} {body} ret {{ key: 'r' value: 'b:y:0' }}");
    let analysis = testing::analysis(&format!("{INPUT} {call} library {{ function {{ {function} }} }}"));
    let (model, outer) = (analysis.model(), |name| in_main(analysis.model().main().find(name).unwrap().output(0)));
    let node = model.function("f").unwrap().find("a").unwrap().id();
    let inner = InstanceOutput { instance: Instance { call: CallId::new(1), node }, port: 0 };
    let result = |feed, fetch| {
        let outcome = Plan::new(&analysis, Request::new(vec![feed], vec![fetch])).run(&three(), Options::default());
        outcome.unwrap().fetched[0].as_ref().unwrap().real().unwrap()
    };
    assert_eq!([result(outer("x"), inner), result(inner, outer("call"))], [-3.0, 9.0]);
}

#[test]
fn an_endless_loop_ends_at_the_limit_or_when_it_is_stopped() {
    let cycle =
        [node("in", "Enter", &["x"]), node("m", "Merge", &["in", "next"]), node("next", "NextIteration", &["m"])];
    let analysis = testing::analysis(&(INPUT.to_owned() + &cycle.concat()));
    let (plan, progress) = (plan(&analysis, &["x"], &["m"]), Progress::default());
    let limits = Limits { iterations: 10, ..Limits::default() };
    let kind = |options| plan.run(&three(), options).err().unwrap().kind;
    assert_eq!(kind(Options { limits, keep_going: true, ..Options::default() }), ErrorKind::OverLimit);
    progress.cancel();
    assert_eq!(kind(Options { progress: Some(&progress), ..Options::default() }), ErrorKind::Stopped);
}

#[test]
fn the_limit_on_memory_counts_only_what_is_alive() {
    let chain: Vec<_> =
        (1..20).map(|at| node(&format!("x{at}"), "Add", &[format!("x{}", at - 1).as_str(); 2])).collect();
    let analysis = testing::analysis(&[INPUT, &node("x0", "Neg", &["x"]), &chain.concat()].concat());
    let (plan, feeds) = (plan(&analysis, &["x"], &["x19"]), [Array::vector(vec![0f32; 1000]).unwrap()]);
    let within =
        |memory| plan.run(&feeds, Options { limits: Limits { memory, ..Limits::default() }, ..Options::default() });
    assert!(within(8000).is_ok());
    assert_eq!(within(7999).err().unwrap().kind, ErrorKind::OverLimit);
}

#[cfg(unix)]
#[test]
fn a_table_reads_only_the_models_own_assets() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::create_dir(path("assets")).unwrap();
    std::fs::write(path("assets/words.txt"), "a\r\nb\r\n").unwrap();
    std::fs::write(path("secret.txt"), "a\n").unwrap();
    std::os::unix::fs::symlink(path("secret.txt"), path("assets/link.txt")).unwrap();
    let graph = "node { name: 'file' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }
        node { name: 'table' op: 'HashTableV2' attr { key: 'key_dtype' value { type: DT_STRING } }
            attr { key: 'value_dtype' value { type: DT_INT64 } } }
        node { name: 'fill' op: 'InitializeTableFromTextFileV2' input: ['table', 'file']
            attr { key: 'key_index' value { i: -2 } } attr { key: 'value_index' value { i: -1 } } }
        node { name: 'size' op: 'LookupTableSizeV2' input: 'table' }";
    std::fs::write(path("model.pbtxt"), graph).unwrap();
    let analysis = testing::open(path("model.pbtxt").to_str().unwrap());
    let size = |file: &str| {
        let feeds = [Array::of_strings(&[], vec![file.to_owned().into()]).unwrap()];
        let outcome = plan(&analysis, &["file"], &["size"]).run(&feeds, Options::default());
        outcome.map(|outcome| outcome.fetched[0].as_ref().unwrap().integer().unwrap()).map_err(|error| error.kind)
    };
    assert_eq!(size("/where/it/was/saved/words.txt"), Ok(2));
    assert_eq!([size("../secret.txt"), size(path("secret.txt").to_str().unwrap())], [Err(ErrorKind::Missing); 2]);
    assert_eq!(size("link.txt"), Err(ErrorKind::NotPermitted));
}

#[test]
fn every_signature_of_a_tflite_model_is_planned() {
    let analysis = testing::open("tests/fixtures/tflite/signatures.tflite");
    let model = analysis.model();
    assert!(model.signatures.len() > 1);
    for tensor in model.signatures.iter().map(|signature| signature.outputs[0].output.unwrap()) {
        let (call, _) = model.call_tree().calls().find(|(_, call)| call.graph == tensor.node.graph).unwrap();
        let fetch = InstanceOutput { instance: Instance { call, node: tensor.node.node }, port: tensor.port };
        let plan = Plan::new(&analysis, Request::new(Vec::new(), vec![fetch]));
        assert!(plan.obstacles().iter().any(|it| matches!(it, Obstacle::Unfed(input) if input.instance.call == call)));
    }
}

#[test]
fn chained_calls_are_refused_for_their_true_cause() {
    let obstacles = |depth, times, last| {
        let analysis = testing::analysis(&testing::nested_calls(depth, times, last));
        plan(&analysis, &["x"], &["y"]).describe_obstacles().join("; ")
    };
    assert_eq!(obstacles(64, 1, "Neg"), "");
    assert_eq!(obstacles(65, 1, "Neg"), "f65: calls are nested more than 64 deep (n0)");
    assert_eq!(obstacles(2, 1, "f1"), "f1: its function calls itself (n0)");
    assert!(obstacles(30, 2, "Neg").contains("the calls expand to far more nodes"));
}
