//! Entry points for the targets in `fuzz/`. Each takes only its own kind of file, and then asks what a user would.

use std::ffi::OsString;
use std::hint::black_box;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;

use crate::analysis::check::Check;
use crate::analysis::diff::Comparison;
use crate::analysis::search::{Query, Searcher};
use crate::analysis::shapes::InputShape;
use crate::analysis::{Analysis, attrs, overview, parameters, structure};
use crate::error::Result;
use crate::format::detect::{self, Kind, TABLE_MAGIC};
use crate::format::{self, OpenOptions};
use crate::model::{Format, Model, NodeId, Origin};
use crate::progress::Progress;
use crate::proto::schema;
use crate::rewrite::{self, Operation, Rename, Request, resave};
use crate::run::compare::{Ran, Report};
use crate::run::inputs::{self, Content, Expected, Reading, Settings, Source};
use crate::run::trace::{Keep, Trace};
use crate::run::{Job, Limits, Options, memory};
use crate::snippet::{self, Target};
use crate::source::{Entry, Member, Place};
use crate::tensor::{DType, Quantization, Shape, Tensor, Values};

/// A small file may rightly describe a huge tensor, which would only slow the fuzzer down.
const SMALL: u64 = 1 << 16;
const RUN_LIMITS: Limits = Limits { memory: 4 << 20, iterations: 100 };

/// Binary GraphDefs, meta graphs and SavedModels, gzip, and everything that is no model at all.
pub fn graph(data: &[u8]) {
    if crate::source::gzip::is_gzip(data) {
        return open(data);
    }
    open_if(data, |kind| matches!(kind, Kind::Binary(_)));
}

/// The same as text, a checkpoint's state file, and in the first line whatever a person types.
pub fn text(data: &[u8]) {
    open_if(data, |kind| matches!(kind, Kind::Text(_)));
    black_box(format::text::translate(&format::text::encoding::decode(data).0, &schema::CHECKPOINT_STATE).ok());
    typed(data.split(|&byte| byte == b'\n').next().unwrap_or_default());
}

/// V1 files and V2 indexes. Every data shard holds what follows the table.
pub fn checkpoint(data: &[u8]) {
    read_checkpoint(data).into_iter().for_each(question);
}

fn read_checkpoint(data: &[u8]) -> Option<Model> {
    let mut table = Bytes::copy_from_slice(data);
    let shard = table.split_off(memchr::memmem::find(data, TABLE_MAGIC)? + TABLE_MAGIC.len());
    format::checkpoint::read(table, Some(shard), Origin::new(Format::Checkpoint, "input".into())).ok()
}

pub fn tflite(data: &[u8]) {
    open_if(data, |kind| kind == Kind::Tflite);
}

/// HDF5 files and `.keras` archives.
pub fn keras(data: &[u8]) {
    open_if(data, |kind| matches!(kind, Kind::Hdf5 | Kind::Zip));
}

/// TensorFlow.js models, Keras's `to_json()` and its map of shards. Every file beside the JSON holds what follows the
/// first NUL byte or, if there is none, the whole input.
pub fn json(data: &[u8]) {
    read_json(data).into_iter().for_each(question);
}

fn read_json(data: &[u8]) -> Option<Model> {
    let whole = Bytes::copy_from_slice(data);
    let end = memchr::memchr(0, data);
    let (json, beside) = (whole.slice(..end.unwrap_or(data.len())), whole.slice(end.map_or(0, |end| end + 1)..));
    matches!(detect::kind(&json), Ok(Kind::Tfjs | Kind::KerasJson | Kind::KerasShards)).then_some(())?;
    let file = Member::new(Arc::new(JsonAndShards { json, beside }), JsonAndShards::NAME);
    format::read_member(&file, &OpenOptions::default()).ok()
}

struct JsonAndShards {
    json: Bytes,
    beside: Bytes,
}

impl JsonAndShards {
    const NAME: &str = "input.json";
}

impl crate::source::FileTree for JsonAndShards {
    fn entry(&self, path: &Path) -> Result<Entry> {
        self.bytes(path).map(|bytes| Entry::File { length: bytes.len() as u64 })
    }

    fn list(&self, _: &Path) -> Result<Vec<OsString>> {
        Ok(Vec::new())
    }

    fn bytes(&self, path: &Path) -> Result<Bytes> {
        Ok(if path == Self::NAME { &self.json } else { &self.beside }.clone())
    }

    fn place(&self, _: &Path) -> Place {
        Place::Pipe
    }
}

/// Memory-mapped packages.
pub fn pbmm(data: &[u8]) {
    open_if(data, |kind| kind == Kind::Memmapped);
}

pub fn events(data: &[u8]) {
    open_if(data, |kind| kind == Kind::Events);
}

/// Tar and zip archives: every member is read, and then the model is looked for.
pub fn archive(data: &[u8]) {
    read_archive(data).into_iter().for_each(question);
}

fn read_archive(data: &[u8]) -> Option<Model> {
    let mut data = data.to_vec();
    // A fuzzer would never get past the checksums of tar's headers.
    for block in data.as_chunks_mut::<512>().0.iter_mut().filter(|block| block[257..].starts_with(b"ustar")) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        *block = *header.as_bytes();
    }
    let file = crate::source::in_memory(Path::new("no/such/input"), data.into());
    let mut pending = vec![crate::source::as_folder(&file).ok()??];
    for _ in 0..100 {
        let Some(member) = pending.pop() else { break };
        assert!(member.path().starts_with(file.path()));
        black_box(member.bytes().ok());
        pending.extend(member.list().unwrap_or_default());
    }
    format::open_member(&file, &OpenOptions::default()).ok()
}

/// Files of labels, in all their forms.
pub fn labels(data: &[u8]) {
    if let Ok(file) = format::labels::LabelFile::parse(data) {
        assert_eq!(file.for_classes(file.names().len()), Some(file.names()));
    }
}

/// What `run --input` reads: `.npy`, `.npz`, JSON, CSV, images and WAV, and the same bytes as a typed expression.
pub fn inputs(data: &[u8]) {
    let bytes = Bytes::copy_from_slice(data);
    let file = |name: &str| Source::File(crate::source::in_memory(Path::new(name), bytes.clone()), bytes.clone(), None);
    let mut sources = vec![file("input"), file("input.csv"), file("input.json")];
    sources.extend(inputs::parse_expression(&String::from_utf8_lossy(data)));
    let of =
        |dtype, sizes: &[i64]| Expected { names: vec!["x".into()], ..Expected::new(dtype, Shape::new(sizes.to_vec())) };
    let quantization = Some(Quantization { scales: vec![0.5], zero_points: vec![3], axis: 0 });
    let expected = [
        Expected::new(DType::Float32, Shape::UNKNOWN),
        Expected { quantization, ..of(DType::Int8, &[1, 3, 4, 4]) },
        Expected { content: Content::Examples, ..of(DType::String, &[-1]) },
        of(DType::Int16, &[-1, 16]),
        of(DType::Complex64, &[-1]),
    ];
    memory::limited(RUN_LIMITS.memory, || {
        for (source, expected) in sources.iter().flat_map(|source| expected.iter().map(move |each| (source, each))) {
            if let Ok(Reading { array, .. }) = source.read(expected, &Settings::default()) {
                assert!(array.dtype() == expected.dtype && expected.allows(array.dims()), "{array} is no {expected}");
            }
        }
    });
}

/// A model of any format, run on samples as far as it goes, and then compared with itself. One of several files comes
/// as [`json`] or [`archive`] takes it.
pub fn run(data: &[u8]) {
    let model = read_json(data).or_else(|| read(data)).or_else(|| read_archive(data));
    let Some(analysis) = model.map(Analysis::new) else { return };
    let Ok(mut job) = Job::new(&analysis, None, &[]) else { return };
    if memory::limited(RUN_LIMITS.memory, || job.complete(&Settings::default())).is_err() {
        return;
    }
    let (plan, mut trace) = (job.plan(RUN_LIMITS), Trace::default());
    let mut recorder = trace.recorder(job.model(), Keep { histograms: true, value_bytes: SMALL });
    let options = Options { limits: RUN_LIMITS, keep_going: true, progress: None, observer: Some(&mut recorder) };
    black_box(plan.run(&job.arrays(), options).ok());
    if let [Ok(first), Ok(second)] = [(); 2].map(|()| Ran::new(&job, &plan, RUN_LIMITS, &Progress::default())) {
        black_box(Report::new(&[first, second]).ok().map(|report| report.first_jump().is_some()));
    }
}

/// Searches, names, slices and the values of options.
fn typed(data: &[u8]) {
    static MODEL: LazyLock<Option<Analysis>> = LazyLock::new(|| {
        let graph = br#"
            node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
            node { name: "a/w" op: "Const" attr { key: "value" value { tensor {
                dtype: DT_FLOAT float_val: [1, 2, 3] tensor_shape { dim { size: 2 } dim { size: 3 } dim { size: 4 } }
            } } } }
            node { name: "a/MatMul" op: "MatMul" input: ["x", "a/w"] }"#;
        read(graph).map(Analysis::new)
    });
    let (analysis, typed) = (MODEL.as_ref().expect("the graph is valid"), String::from_utf8_lossy(data));
    search(analysis, &typed);
    black_box((
        analysis.tensor_named(&typed, None).ok(),
        typed.parse::<InputShape>().ok(),
        typed.parse::<Rename>().ok(),
    ));
    let weight = analysis.model().main().node(NodeId::new(1)).constant().and_then(|tensor| tensor.ok()?.values().ok());
    weight.expect("the constant is valid").slice(&typed).iter().for_each(look_at);
}

fn read(data: &[u8]) -> Option<Model> {
    format::read(Bytes::copy_from_slice(data), Path::new("input"), &OpenOptions::default()).ok()
}

fn open(data: &[u8]) {
    read(data).into_iter().for_each(question);
}

fn open_if(data: &[u8], wanted: fn(Kind) -> bool) {
    if detect::kind(data).is_ok_and(wanted) {
        open(data);
    }
}

fn question(model: Model) {
    let analysis = Analysis::new(model);
    let model = analysis.model();
    black_box((overview::facts(model, Some(analysis.parameters())), structure::warnings(model), analysis.interface()));
    for node in model.graphs().iter().flat_map(|graph| graph.nodes()) {
        black_box((attrs::attributes(node), model.callees(node), analysis.value_of(node)));
        for output in (0..node.ports().len().min(4)).map(|port| node.output(port)) {
            black_box((output.label(), output.dtype(), output.remarks(), analysis.shapes().of(output.key())));
        }
    }
    parameters::stored_tensors(&analysis).for_each(|entry| read_values(&entry.tensor));
    black_box((analysis.guide(), analysis.layers(), format::files::of(model)));
    black_box(Target::ALL.map(|target| snippet::write(&analysis, target, &snippet::Request::default()).ok()));
    search(&analysis, "output");
    let (check, comparison) = (Check::new(&analysis), Comparison::new(&analysis, &analysis));
    black_box((check.total_bytes() < SMALL).then(|| check.run(&Progress::default()).ok()));
    black_box((comparison.total_values() < SMALL).then(|| comparison.run(&Progress::default()).ok()));
    plan_rewrites(&analysis);
}

fn plan_rewrites(analysis: &Analysis) {
    let renames = Vec::from_iter("=net/".parse().ok());
    black_box(resave::plan(analysis, &resave::Request { renames, drop_optimizer: true, ..Default::default() }).is_ok());
    let plain = |operation| Request { operation, initial_values: true, verify: Some(false), ..Request::default() };
    let optimized = Request { optimize: true, ..plain(Operation::Freeze) };
    let exported = Request { saved_model: true, ..plain(Operation::Freeze) };
    let requests = [Operation::Convert, Operation::Prune, Operation::Freeze].map(plain);
    for request in requests.into_iter().chain([optimized, exported]) {
        let planned = rewrite::plan(analysis, &request);
        if let Some(rewritten) = planned.ok().filter(|rewritten| rewritten.report.bytes < SMALL) {
            black_box(rewritten.text(&mut |_| Ok(()), &Progress::default()).ok());
        }
    }
}

fn search(analysis: &Analysis, typed: &str) {
    let query = Query::parse(typed);
    black_box(Searcher::default().search(analysis, &query, 10, &AtomicBool::new(false)));
    black_box([false, true].map(|is_near| query.highlights("a/MatMul", "", is_near)));
}

fn read_values(tensor: &Tensor) {
    let dequantized = tensor.dequantized().and_then(|real| real.values());
    tensor.values().iter().chain(&dequantized).for_each(look_at);
}

fn look_at(values: &Values) {
    if values.printed_count(Some(1)) < SMALL {
        black_box(values.print(&mut std::io::sink(), Some(1)).ok());
    }
    if values.count() < SMALL {
        black_box((values.verify().ok(), values.statistics(&Progress::default()).ok()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{path, tarred};

    fn fixture(name: &str) -> Vec<u8> {
        std::fs::read(path("tests/fixtures").join(name)).unwrap()
    }

    #[test]
    fn a_model_of_several_files_arrives_with_its_values() {
        let [meta, index, shard] =
            ["meta", "index", "data-00000-of-00001"].map(|end| fixture(&format!("checkpoints/averages/model.{end}")));
        let tar = tarred(&[("m.meta", &meta), ("m.index", &index), ("m.data-00000-of-00001", &shard)]);
        let web = [fixture("tfjs/trained/model.json"), vec![0], fixture("tfjs/trained/model.weights.bin")].concat();
        for model in [read_checkpoint(&[index, shard].concat()), read_archive(&tar), read_json(&web)] {
            let model = model.unwrap();
            assert!(!model.weights.is_empty());
            model.weights.iter().for_each(|weight| weight.tensor.values().unwrap().verify().unwrap());
            question(model);
        }
    }
}
