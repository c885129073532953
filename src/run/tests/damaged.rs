//! No input and no damage to a model may make a kernel panic, hang, or take memory without bound.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;

use super::recorded::{Case, cases};
use crate::analysis::Analysis;
use crate::error::ErrorKind;
use crate::model::Node;
use crate::run::kernels::audio::Mfcc;
use crate::run::kernels::ragged::Ragged;
use crate::run::kernels::strings::NGrams;
use crate::run::kernels::{gather, layout};
use crate::run::{Array, Limits, Options, Plan, Request, in_main, memory};
use crate::tensor::DType;

const LIMITS: Limits = Limits { memory: 1 << 20, iterations: 50 };
const CHANGED_BYTES: usize = 12;

/// Arrays that are like this one, but wrong.
fn misfits(array: &Array) -> Vec<Array> {
    let (dtype, dims) = (array.dtype(), array.dims());
    let with_last = |size: usize| [&dims[..dims.len().saturating_sub(1)], &[size]].concat();
    let shapes = [vec![], vec![0], vec![2, 0, 3], with_last(0), with_last(1), with_last(7), [dims, &[2]].concat()];
    let mut misfits: Vec<_> = shapes.iter().filter_map(|dims| Array::zeros(dtype, dims).ok()).collect();
    // Empty, but with rows to index, or with an axis that is too long to loop over.
    let hollow = [[dims, &[0]].concat(), [&[0], dims.get(1..).unwrap_or_default()].concat()];
    let long = (1..dims.len()).map(|axis| [&[0], &dims[1..axis], &[1 << 19], &dims[axis + 1..]].concat());
    misfits.extend(hollow.into_iter().chain(long).filter_map(|dims| Array::zeros(dtype, &dims).ok()));
    let filled = |value: i64| Array::new(dims, vec![value; array.count()]).and_then(|array| array.cast(dtype));
    let extremes = [0, 1, -1, -7, 9, i32::MAX.into(), i32::MIN.into(), i64::MAX, i64::MIN];
    misfits.extend(extremes.into_iter().filter_map(|value| filled(value).ok()));
    misfits.extend(Array::new(dims, vec![f64::NAN; array.count()]).and_then(|array| array.cast(dtype)));
    misfits.extend(Array::zeros(if dtype == DType::String { DType::Int32 } else { DType::String }, dims));
    misfits
}

fn survives(plan: &Plan<'_>, feeds: &[Array]) -> bool {
    let options = || Options { limits: LIMITS, keep_going: true, ..Options::default() };
    catch_unwind(AssertUnwindSafe(|| drop(plan.run(feeds, options())))).is_ok()
}

fn constant(node: Node<'_>) -> Option<Array> {
    Array::load(&node.constant()?.ok()?.values().ok()?).ok()
}

fn fault_with_misfits(case: &Case) -> Option<String> {
    let analysis = case.analysis();
    let (mut request, mut feeds) = case.request(&analysis);
    for (node, array) in analysis.model().main().nodes().filter_map(|node| Some((node, constant(node)?))).take(10) {
        request.feeds.push(in_main(node.output(0)));
        feeds.push(array);
    }
    let plan = Plan::new(&analysis, request);
    let mut changes = feeds.iter().enumerate().flat_map(|(at, feed)| misfits(feed).into_iter().map(move |it| (at, it)));
    let fails = |(at, misfit): &(usize, Array)| {
        !survives(&plan, &[&feeds[..*at], std::slice::from_ref(misfit), &feeds[at + 1..]].concat())
    };
    changes.find(fails).map(|(at, misfit)| format!("{}: input {at} as {misfit}", case.name))
}

fn fault_with_damage(case: &Case) -> Option<String> {
    let (bytes, (request, feeds)) = (case.bytes(), case.request(&case.analysis()));
    let run = |analysis: Analysis| {
        let count = analysis.model().main().node_count();
        let exists = request.feeds.iter().chain(&request.fetches).all(|tensor| tensor.instance.node.index() < count);
        !exists || survives(&Plan::new(&analysis, Request { max_memory: LIMITS.memory, ..request.clone() }), &feeds)
    };
    let fails = |&at: &usize| {
        let mut changed = bytes.clone();
        changed[at] ^= [1, 3, 0x7f][at % 3];
        case.read(changed).is_ok_and(|analysis| !catch_unwind(AssertUnwindSafe(|| run(analysis))).unwrap_or(false))
    };
    (0..bytes.len())
        .rev()
        .step_by(bytes.len() / CHANGED_BYTES + 1)
        .find(fails)
        .map(|at| format!("{}: byte {at}", case.name))
}

#[test]
fn no_input_makes_a_kernel_panic() {
    let faults: Vec<_> = cases().iter().filter_map(fault_with_misfits).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_limit_on_memory_bounds_work_on_shared_and_empty_values() {
    let text = |length| Array::of_strings(&[1], vec![vec![b'a'; length].into()]).unwrap();
    let grams = NGrams {
        widths: vec![20_000],
        separator: Bytes::new(),
        left_pad: Bytes::new(),
        right_pad: Bytes::new(),
        pad_width: None,
        keeps_short_rows: false,
    };
    let mfcc = Mfcc { limits: [20.0, 4000.0], bands: 20_000, coefficients: 20_000 };
    let errors = memory::limited(LIMITS.memory, || {
        [
            layout::tile(&text(10_000), &[10_000]).err(),
            gather::rows(&text(10_000), &[0; 10_000]).err(),
            grams.of(&Ragged::new(text(1), vec![0, 1]).unwrap()).err(),
            mfcc.apply(&Array::zeros(DType::Float32, &[1, 1, 9]).unwrap(), 16_000.0).err(),
            Array::zeros(DType::Float32, &[0, 1 << 30]).err(),
        ]
    });
    assert_eq!(errors.map(|error| error.map(|error| error.kind)), [Some(ErrorKind::OverLimit); 5]);
}

#[test]
fn no_changed_byte_makes_a_run_panic() {
    let faults: Vec<_> = cases().iter().filter_map(fault_with_damage).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
