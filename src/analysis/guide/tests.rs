use super::pixels::evidence;
use super::prelude::Step::{self, Applies, ReversesChannels};
use super::*;
use crate::model::card::Colours::{self, Bgr, Rgb};
use crate::ops::Operator::{Add, Divide, Multiply, Subtract};
use crate::testing;

fn shown(steps: &[Step]) -> Option<(f32, Option<Colours>)> {
    evidence(&steps.iter().collect::<Vec<_>>()).map(|found| (found.white, found.colours))
}

#[test]
fn well_known_arithmetic_shows_the_range_and_the_colours() {
    let caffe = || Applies(Subtract, vec![103.939, 116.779, 123.68]);
    let by = |operator, number| Applies(operator, vec![number]);
    assert_eq!(shown(&[by(Divide, 255.0)]), Some((255.0, None)));
    assert_eq!(shown(&[by(Subtract, 128.0), by(Multiply, 0.007_812_5)]), Some((255.0, None)));
    assert_eq!(shown(&[by(Multiply, 2.0), by(Add, -1.0)]), Some((1.0, None)));
    assert_eq!(shown(&[caffe()]), Some((255.0, Some(Bgr))));
    assert_eq!(shown(&[by(Multiply, 255.0), ReversesChannels, caffe()]), Some((1.0, Some(Rgb))));
    assert_eq!(shown(&[by(Divide, 255.0), Applies(Subtract, vec![0.485, 0.456, 0.406])]), Some((255.0, Some(Rgb))));
}

#[test]
fn other_arithmetic_shows_nothing() {
    let others =
        [Applies(Multiply, vec![2.0]), Applies(Subtract, vec![40.0]), Applies(Divide, vec![0.0]), ReversesChannels];
    others.into_iter().for_each(|step| assert_eq!(shown(&[step]), None));
}

fn graph(dims: &str, rest: &str) -> Analysis {
    let float = "value { type: DT_FLOAT }";
    testing::analysis(&format!(
        "node {{ name: 'x' op: 'Placeholder' attr {{ key: 'dtype' {float} }} attr {{ key: 'shape' value {{ shape {{ {dims} }} }} }} }}
         node {{ name: 'c' op: 'Const' attr {{ key: 'dtype' {float} }}
                 attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT float_val: 255 }} }} }} }}
         node {{ name: 'scaled' op: 'RealDiv' input: ['x', 'c'] attr {{ key: 'T' {float} }} }} {rest}"
    ))
}

fn topics(analysis: &Analysis) -> Vec<&'static str> {
    let input = analysis.model().main().find("x").unwrap().output(0);
    Feeding::of(analysis, input).facts.iter().map(|fact| fact.topic).collect()
}

#[test]
fn only_an_image_has_pixels_and_only_a_step_that_all_values_take_counts() {
    let image = "dim { size: 1 } dim { size: 32 } dim { size: 32 } dim { size: 3 }";
    assert_eq!(topics(&graph(image, "")), ["pixels", "built in"]);
    assert_eq!(topics(&graph("dim { size: 1 } dim { size: 10 }", "")), ["built in"]);
    assert!(topics(&graph(image, "node { name: 'beside' op: 'Relu' input: 'x' }")).is_empty());
}

#[test]
fn labels_that_fit_boxes_too_go_to_the_probabilities_alone() {
    let labelled = |last_op: &str| {
        let node = |name: &str, op: &str, input: &str| {
            format!(
                "node {{ name: '{name}' op: '{op}' input: '{input}' attr {{ key: 'T' value {{ type: DT_FLOAT }} }} }}"
            )
        };
        let graph =
            ["node { name: 'x' op: 'Placeholder' }", &node("a", "Relu", "x"), &node("b", last_op, "x")].concat();
        let folder = testing::folder_with(&[("m.pbtxt", graph.as_bytes()), ("labels.txt", b"n\ne\ns\nw")]);
        let analysis = Analysis::new(crate::format::open(folder.path(), &Default::default()).unwrap());
        let outputs = ["a", "b"].map(|name| analysis.model().main().find(name).unwrap().output(0));
        let (classes, _) = Classes::of_outputs(&analysis, &files::of(analysis.model()), &outputs, |_| Some(4));
        Vec::from_iter(classes.iter().map(Option::is_some))
    };
    assert_eq!(labelled("Softmax"), [false, true]);
    assert_eq!(labelled("Tanh"), [false, false]);
}

#[test]
fn a_constant_is_read_from_the_port_that_is_used() {
    let rest =
        "node { name: 'two' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
                node { name: 'both' op: 'IdentityN' input: ['c', 'two'] }";
    let analysis = graph("", rest);
    let both = analysis.model().main().find("both").unwrap();
    assert_eq!(
        [0, 1].map(|port| constants::numbers(&analysis, both.output(port))),
        [Some(vec![255.0]), Some(vec![2.0])]
    );
}
