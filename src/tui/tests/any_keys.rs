//! Any keys of the keymap, in any order and at any size, with background work early or late.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use ratatui::layout::Position;
use ratatui::style::Modifier;

use super::{Harness, odd_graph, saved_model, training_graph};
use crate::analysis::Analysis;
use crate::format;
use crate::model::OBJECT_KEY_SUFFIX;
use crate::testing;
use crate::tui::input::Input;
use crate::tui::keymap::{BINDINGS, Context};

/// Between them they have every kind of row, and values for the views that show those.
const MODELS: &[fn() -> Analysis] = &[
    training_graph,
    saved_model,
    odd_graph,
    || testing::open("assets/sample"),
    || testing::open("tests/fixtures/feeding/int8.tflite"),
    || testing::open("tests/fixtures/feeding/strings"),
    || testing::open("tests/fixtures/layers/keras2"),
    || testing::open("tests/fixtures/layers/small.h5.gz"),
    || testing::open("tests/fixtures/checkpoints/keras3-training/model.index"),
    || {
        let mut model =
            format::open(&testing::path("tests/fixtures/tflite/signatures.tflite"), &Default::default()).unwrap();
        model.chosen_signature = Some("encode".to_owned());
        Analysis::new(model)
    },
];

#[derive(Clone, Debug)]
enum Step {
    Input(Input),
    /// One of the keys that apply at the time, so that a view's own keys are pressed while it is open.
    Fitting(prop::sample::Index),
    GoToNode(prop::sample::Index),
    Resize(u16, u16),
    Pause,
    Resume,
}

fn step() -> impl Strategy<Value = Step> {
    let keys: Vec<&str> = BINDINGS.iter().flat_map(|binding| binding.keys).copied().collect();
    let side = |usual: u16| prop_oneof![0..14u16, 0..usual];
    let place = || (0..90u16, 0..26u16).prop_map(Position::from);
    let texts =
        vec!["a", "W:1", "output", "op:Const", "upstream:x", "1,2", "-1", "99999999999999999999", "名\u{301}\x1b\n"];
    prop_oneof![
        6 => select(keys).prop_map(|key| Step::Input(Input::key(key))),
        14 => any::<prop::sample::Index>().prop_map(Step::Fitting),
        2 => any::<prop::sample::Index>().prop_map(Step::GoToNode),
        1 => select(texts).prop_map(|text| Step::Input(Input::Paste(text.to_owned()))),
        1 => place().prop_map(|at| Step::Input(Input::Click(at))),
        1 => (place(), -3..4isize).prop_map(|(at, rows)| Step::Input(Input::Wheel(at, rows))),
        2 => (side(130), side(30)).prop_map(|(width, height)| Step::Resize(width, height)),
        1 => prop_oneof![Just(Step::Pause), Just(Step::Resume), Just(Step::Resume)],
    ]
}

fn take(explorer: &mut Harness, step: Step) {
    match step {
        Step::Input(input) => _ = explorer.input(input),
        Step::Fitting(index) => {
            let bindings: Vec<_> =
                explorer.app.context().stack(false).into_iter().flat_map(Context::bindings).collect();
            explorer.keys(index.get(&bindings).keys[0]);
        }
        Step::GoToNode(index) => {
            let nodes: Vec<_> = explorer.app.state.model().graphs().iter().flat_map(|graph| graph.nodes()).collect();
            let name = index.get(&nodes).name().to_owned();
            ["Esc", "Esc", "/"].into_iter().for_each(|key| explorer.app.input(Input::key(key)));
            explorer.app.input(Input::Paste(name));
            explorer.keys("Enter");
        }
        Step::Resize(width, height) => _ = explorer.resize(width, height),
        Step::Pause => explorer.is_paused = true,
        Step::Resume => _ = explorer.resume(),
    }
}

/// The text of the rows that have the cursor. An unbound key first clears any message that covers them.
fn cursor_text(explorer: &mut Harness) -> String {
    explorer.app.input(Input::key("F12"));
    // The warning of a stale model would cover them too.
    explorer.app.state.is_stale = false;
    let cells = explorer.cells();
    explorer.app.state.is_stale = true;
    cells.content.iter().filter(|cell| cell.modifier.contains(Modifier::REVERSED)).map(|cell| cell.symbol()).collect()
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer or another run.
fn config() -> Config {
    let (usual, is_set) = (Config::default(), |name| std::env::var_os(name).is_some());
    let cases = if is_set("PROPTEST_CASES") { usual.cases } else { 20 };
    let rng_seed = if is_set("PROPTEST_RNG_SEED") { usual.rng_seed } else { RngSeed::Fixed(1) };
    Config { cases, rng_seed, failure_persistence: None, max_shrink_time: 20_000, ..usual }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn nothing_panics_and_the_selection_stays_in_sight(
        model in 0..MODELS.len(),
        steps in prop::collection::vec(step(), 1..80),
    ) {
        let mut explorer = Harness::paused(MODELS[model]());
        // Random keys may type any path, and nothing is written from a stale model.
        explorer.app.state.is_stale = true;
        explorer.is_paused = steps.len() % 4 == 0;
        for step in steps {
            take(&mut explorer, step);
            if explorer.is_paused {
                explorer.cells();
            } else if explorer.app.context() == Context::Tree && cursor_text(&mut explorer).is_empty() {
                prop_assert!(explorer.cells().area.is_empty(), "no cursor on\n{}", explorer.screen());
            }
        }
        (0..8).for_each(|_| explorer.app.input(Input::key("Esc")));
        explorer.resume().resize(160, 12);
        prop_assert_eq!(explorer.app.context(), Context::Tree, "keys are stuck on\n{}", explorer.screen());
        let (row, is_among_layers) = (cursor_text(&mut explorer), explorer.screen().contains("[Layers]"));
        let name = explorer.app.state.node().map_or("", |node| node.name().trim_end_matches(OBJECT_KEY_SUFFIX));
        let end = name.rsplit(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
        // A layer has a name of its own, and a long name loses its middle.
        let end = if is_among_layers { "" } else { &end[end.len().saturating_sub(8)..] };
        prop_assert!(!row.is_empty() && row.contains(end), "{name} is selected, but the cursor is on {row}");
    }
}
