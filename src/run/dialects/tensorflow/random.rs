//! Random ops. One with a seed gives what TensorFlow gives in its first run. One without gives the same numbers in
//! every run of tftui, so that runs can be compared.

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, general, many, one, row};
use crate::run::kernels::gather;
use crate::run::kernels::random::{self, Distribution, Philox};
use crate::run::value::Resource;
use crate::tensor::DType;

/// TensorFlow's numbers for the algorithms Philox and "choose for me", which on a processor is Philox.
const PHILOX: [i64; 2] = [1, 3];
/// How many blocks TensorFlow sets aside for each number that an op draws.
pub const BLOCKS_FOR_EACH: u128 = 256;

/// Draws from a generator, given the op's inputs without its seeds, and the dtype of its output.
type Draw = fn(Philox, &Inputs, DType) -> Result<Array>;

const UNIFORM: Draw = |source, inputs, dtype| random::sample(source, Distribution::Uniform, dtype, &inputs.sizes(0)?);
const NORMAL: Draw = |source, inputs, dtype| random::sample(source, Distribution::Normal, dtype, &inputs.sizes(0)?);
const TRUNCATED: Draw =
    |source, inputs, dtype| random::sample(source, Distribution::TruncatedNormal, dtype, &inputs.sizes(0)?);
const INTEGERS: Draw = |source, inputs, _| random::integers(source, inputs.get(1)?, inputs.get(2)?, &inputs.sizes(0)?);
const CLASSES: Draw =
    |source, inputs, dtype| random::categorical(source, inputs.get(0)?, inputs.get(1)?.size()?)?.cast(dtype);

pub const ROWS: &[Row] = &[
    row("RandomUniform", |site| stateful(site, UNIFORM)),
    row("RandomStandardNormal", |site| stateful(site, NORMAL)),
    row("TruncatedNormal", |site| stateful(site, TRUNCATED)),
    row("RandomUniformInt", |site| stateful(site, INTEGERS)),
    row("Multinomial", |site| stateful(site, CLASSES)),
    row("RandomShuffle", |site| stateful(site, shuffle)),
    row("StatelessRandomUniform", |site| stateless(site, 1, UNIFORM)),
    row("StatelessRandomNormal", |site| stateless(site, 1, NORMAL)),
    row("StatelessTruncatedNormal", |site| stateless(site, 1, TRUNCATED)),
    row("StatelessRandomUniformInt", |site| stateless(site, 1, INTEGERS)),
    row("StatelessMultinomial", |site| stateless(site, 2, CLASSES)),
    row("StatelessRandomUniformV2", |site| keyed(site, UNIFORM)),
    row("StatelessRandomNormalV2", |site| keyed(site, NORMAL)),
    row("StatelessTruncatedNormalV2", |site| keyed(site, TRUNCATED)),
    row("StatelessRandomUniformIntV2", |site| keyed(site, INTEGERS)),
    row("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", |site| {
        let output_count = site.node.ports().len();
        many(move |inputs| {
            let Philox { key, counter, .. } = from_seeds(inputs.get(0)?)?;
            let counter = Array::vector(vec![counter as u64, (counter >> 64) as u64]);
            [Array::vector(vec![key]), counter, Array::scalar(PHILOX[0] as i32)]
                .into_iter()
                .take(output_count)
                .collect()
        })
    }),
    row("StatelessRandomGetAlg", |_| one(|_| Array::scalar(PHILOX[0] as i32))),
];

fn stateful(site: &Site<'_>, draw: Draw) -> Result<Kernel> {
    let (seeds, dtype) = ([site.int("seed")? as u64, site.int("seed2")? as u64], site.output_dtype(0)?);
    let name = format!("generator {:?}", site.node.key());
    general(move |run, inputs| {
        let [seed, second] = if seeds == [0, 0] { [run.seed(), 0] } else { seeds };
        let inputs = inputs.into_inputs()?;
        run.resource(&name, &|| Resource::new(Philox::seeded(seed, second))).with(|source: &mut Philox| {
            let drawn = draw(source.clone(), &inputs, dtype)?;
            source.counter = source.counter.wrapping_add(drawn.count() as u128 * BLOCKS_FOR_EACH);
            Ok(vec![drawn.into()])
        })
    })
}

fn stateless(site: &Site<'_>, seed_position: usize, draw: Draw) -> Result<Kernel> {
    let dtype = site.output_dtype(0)?;
    one(move |mut inputs| {
        let source = from_seeds(inputs.get(seed_position)?)?;
        inputs.0.remove(seed_position);
        draw(source, &inputs, dtype)
    })
}

/// The key, the counter and the algorithm follow the shape.
fn keyed(site: &Site<'_>, draw: Draw) -> Result<Kernel> {
    let dtype = site.output_dtype(0)?;
    one(move |mut inputs| {
        if !PHILOX.contains(&inputs.integer(3)?) {
            return Err(Error::unsupported("a generator other than Philox is not supported"));
        }
        let [low, high] = pair(inputs.get(2)?)?;
        let source = Philox::new(inputs.integer(1)? as u64, u128::from(low) | u128::from(high) << 64);
        inputs.0.drain(1..4);
        draw(source, &inputs, dtype)
    })
}

fn from_seeds(seeds: &Array) -> Result<Philox> {
    pair(seeds).map(|[seed, second]| Philox::stateless(seed, second))
}

fn pair(array: &Array) -> Result<[u64; 2]> {
    array.require_dims(&[2])?;
    array.integers().map(|words| [words[0] as u64, words[1] as u64])
}

fn shuffle(source: Philox, inputs: &Inputs, _: DType) -> Result<Array> {
    let array = inputs.get(0)?;
    array.dims().first().map_or(Ok(array.clone()), |&rows| gather::rows(array, &random::permutation(source, rows)?))
}
