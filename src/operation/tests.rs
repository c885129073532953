use super::num::Num::Known;
use super::*;
use crate::testing;

fn ints(name: &str, values: &[i64]) -> String {
    format!("attr {{ key: '{name}' value {{ list {{ i: {values:?} }} }} }}")
}

fn text(name: &str, value: &str) -> String {
    format!("attr {{ key: '{name}' value {{ s: '{value}' }} }}")
}

fn shapes(inputs: &[&[i64]]) -> Vec<Option<Dims>> {
    inputs.iter().map(|dims| Some(dims.iter().copied().map(Known).collect())).collect()
}

fn described(op: &str, attrs: &[String], inputs: &[&[i64]]) -> Option<Operation> {
    let model = testing::model(&format!("node {{ name: 'it' op: '{op}' {} }}", attrs.concat()));
    describe(model.main().find("it").unwrap(), &shapes(inputs))
}

#[test]
fn a_fused_convolution_has_its_steps_and_their_inputs() {
    let fused = "attr { key: 'fused_ops' value { list { s: ['FusedBatchNorm', 'Relu6'] } } }".to_owned();
    let attrs = [ints("strides", &[1, 1, 2, 2]), text("padding", "SAME"), text("data_format", "NCHW"), fused];
    let inputs: [&[i64]; 2] = [&[1, 8, 9, 9], &[3, 3, 4, 6]];
    let conv = described("_FusedConv2D", &attrs, &inputs).unwrap();
    assert_eq!(conv.label(), "Conv 3×3 /2 in 2 groups");
    assert_eq!(conv.fused_labels().collect::<Vec<_>>(), ["BN", "ReLU6"]);
    assert_eq!(conv.outputs(&shapes(&inputs)), Some(vec![[1, 6, 5, 5].map(Known).to_vec()]));
    assert_eq!(conv.multiply_adds(&shapes(&inputs)), Known(6 * 5 * 5 * 3 * 3 * 4));
    let norm = conv.norm.unwrap();
    assert_eq!(([norm.scale, norm.variance], norm.axes, conv.bias), ([Some(2), Some(5)], vec![1], None));
}

#[test]
fn a_pool_across_the_channels_has_no_description() {
    let pool =
        |window| described("MaxPool", &[ints("ksize", window), ints("strides", window), text("padding", "VALID")], &[]);
    assert_eq!(pool(&[1, 3, 2, 1]).unwrap().label(), "MaxPool 3×2 /3×2");
    assert_eq!(pool(&[1, 1, 1, 2]), None);
}
