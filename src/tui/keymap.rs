//! The one table of keys. It drives dispatch, the footer, the help screen and the end of `docs/explorer.md`.
//!
//! After changing it, run `UPDATE_DOCS=1 cargo test --lib keymap` to write that part again.

use super::action::{Action, Command, Edit, Setting};

/// Where a key applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// The tree and the detail pane alike.
    Explorer,
    Tree,
    Detail,
    Search,
    Dataflow,
    Viewer,
    FullString,
    Weights,
    /// A line to type, in the viewer or the table of weights.
    Question,
    CopyAs,
    Palette,
    Help,
    Surgery,
    Saving,
    Findings,
    RunForm,
    /// A run that is under way.
    Running,
    Files,
    /// The list of the models in a folder or an archive.
    Models,
    Switcher,
    /// Any text input.
    Typing,
    Everywhere,
}

pub struct Binding {
    pub context: Context,
    /// Names as `input.rs` gives them. The footer shows the first.
    pub keys: &'static [&'static str],
    pub action: Action,
    /// A word or two for the footer, where earlier rows win when room is short. Empty to stay out of it.
    pub hint: &'static str,
    pub help: &'static str,
}

type Keys = &'static [&'static str];

const fn bind(context: Context, keys: Keys, action: Action, hint: &'static str, help: &'static str) -> Binding {
    Binding { context, keys, action, hint, help }
}

/// The rows of one context stay together.
#[rustfmt::skip]
pub static BINDINGS: &[Binding] = {
    use {Action as A, Action::Values as V, Command as C, Context::*};
    &[
        bind(Explorer, &["/"], A::Search, "search", "Search names, ops, shapes and signature keys"),
        bind(Explorer, &["y"], A::CopyTensor, "copy", "Copy the tensor's name, or an attribute's value"),
        bind(Explorer, &["L"], A::SwitchTab, "layers", "Go from a node to its layer, or back"),
        bind(Explorer, &["Enter"], A::Accept, "open", "Open, fold, follow a link, or step into a layer or a call"),
        bind(Explorer, &["R"], A::Run, "run", "Run the model, and show every layer's values"),
        bind(Explorer, &["x"], A::NextSuspect, "first NaN", "Go to a run's first NaN, or where the error first jumps"),
        bind(Explorer, &["d"], A::Dataflow, "boxes", "Draw the dataflow around it as boxes and edges"),
        bind(Explorer, &["w"], A::ListWeights, "weights", "List the weights, largest first"),
        bind(Explorer, &["s"], A::Surgery, "surgery", "Surgery: freeze, optimise or export up to the marks, or save the weights"),
        bind(Explorer, &["!"], A::Check, "check", "Check the model, and list what is wrong with it"),
        bind(Explorer, &["v"], A::ViewValues, "values", "View its values, or else the weights that it uses"),
        bind(Explorer, &["m"], A::Mark, "mark", "Mark the tensor as an output or for a list, or unmark it"),
        bind(Explorer, &["c"], A::CopyAs, "copy as", "Copy it as a tool spells it, or code that runs the model"),
        bind(Explorer, &["o"], A::ToggleSorting, "sort", "Sort layers by parameters or compute, and nodes by name"),
        bind(Explorer, &["K"], A::CopyKey, "copy key", "Copy the signature key"),
        bind(Explorer, &["Tab", "Shift-Tab"], A::SwitchPane, "details", "Switch between the left pane and the details"),
        bind(Explorer, &["Y"], A::CopyNode, "", "Copy the node name"),
        bind(Explorer, &["a"], A::CopyTensorList, "copy marks", "Copy the marks, or else all the inputs or outputs, as a:0,b:0"),
        bind(Explorer, &["A"], A::CopyNodeList, "", "Copy the same list as a,b"),
        bind(Explorer, &["z"], A::ZoomPane, "unzoom", "Give the pane the whole screen, or show both again"),
        bind(Explorer, &["]"], A::NextRowMark, "next difference", "Go to the next difference"),
        bind(Explorer, &["["], A::PreviousRowMark, "", "Go to the previous difference"),
        bind(Explorer, &["p"], A::NextPort, "port", "Choose the node's next output"),
        bind(Explorer, &["P"], A::PreviousPort, "", "Choose its previous output"),
        bind(Explorer, &["b", "Backspace", "Ctrl-O"], A::Back, "back", "Go back to where you jumped from"),
        bind(Explorer, &["f"], A::Forward, "forward", "Go forward again"),
        bind(Explorer, &["i"], A::MainInput, "input", "Go to the node's main input, past weights and shapes"),
        bind(Explorer, &["u"], A::MainConsumer, "consumer", "Go to the node that uses it"),
        bind(Explorer, &["n"], A::NextResult, "next result", "Go to the next result of the last search"),
        bind(Explorer, &["N"], A::PreviousResult, "", "Go to its previous result"),
        bind(Explorer, &["M"], A::ClearMarks, "", "Unmark everything"),
        bind(Explorer, &["X"], A::ForgetRun, "", "Forget the run"),
        bind(Explorer, &["<"], A::SearchUpstream, "", "Search among what the node depends on"),
        bind(Explorer, &[">"], A::SearchDownstream, "", "Search among what depends on the node"),
        bind(Explorer, &["t"], A::ToggleTraining, "hide training", "Hide or show what is only for training"),
        bind(Explorer, &["F"], A::ListFiles, "files", "Show the labels and other files that come with the model"),
        bind(Explorer, &["S"], A::Switch, "switch", "Switch to another signature, meta graph or checkpoint"),
        bind(Explorer, &["}"], A::NextCheckpoint, "newer", "Step to the next checkpoint or version"),
        bind(Explorer, &["{"], A::PreviousCheckpoint, "older", "Step to the previous checkpoint or version"),
        bind(Explorer, &["O"], A::ListModels, "", "Open another model of the same folder or archive"),
        bind(Explorer, &["r"], A::Reload, "", "Read the model again"),

        bind(Tree, &["Right", "l"], A::Right, "", "Unfold, or go to the first child or the details"),
        bind(Tree, &["Left", "h"], A::Left, "", "Fold, or go to the parent"),
        bind(Tree, &["Space"], A::Fold, "", "Fold or unfold"),
        bind(Tree, &["e"], A::UnfoldAll, "", "Unfold everything under the row"),
        bind(Tree, &["E"], A::FoldAll, "", "Fold everything"),

        bind(Detail, &["Right", "l"], A::Right, "", "Follow the link"),
        bind(Detail, &["Left", "h"], A::Left, "", "Return to the tree"),

        bind(Search, &["Enter"], A::Accept, "go to", "Go to the result, or with --pick choose it"),
        bind(Search, &["Down", "Ctrl-N"], A::Down, "", "Next result"),
        bind(Search, &["Up", "Ctrl-P"], A::Up, "", "Previous result or, with nothing typed, an earlier query"),
        bind(Search, &["Ctrl-Y"], A::CopyTensor, "copy", "Copy the result's tensor name, or the marks if there are any"),
        bind(Search, &["Tab"], A::Mark, "mark", "Mark or unmark the result, and move down"),
        bind(Search, &["Shift-Tab"], A::MarkUpwards, "", "Mark or unmark it, and move up"),
        bind(Search, &["Ctrl-T"], A::MarkAll, "mark all", "Mark or unmark all the results"),

        bind(Dataflow, &["y"], A::CopyTensor, "copy", "Copy the tensor name"),
        bind(Dataflow, &["Y"], A::CopyNode, "", "Copy the node name"),
        bind(Dataflow, &["Esc", "d"], A::Cancel, "back", "Step out of the layer or the function, or leave the view"),
        bind(Dataflow, &["+", "="], A::ZoomIn, "nodes", "Show the layer's nodes, or step into the layer or the call"),
        bind(Dataflow, &["-"], A::ZoomOut, "layers", "Show the layers again"),
        bind(Dataflow, &["Enter"], A::Accept, "go to", "Select the box in the explorer"),
        bind(Dataflow, &["Space"], A::Centre, "centre", "Show all the inputs and all the consumers of the box"),
        bind(Dataflow, &["t"], A::ToggleTraining, "hide training", "Hide or show what is only for training"),
        bind(Dataflow, &["Up", "k"], A::Up, "", "Go to an input"),
        bind(Dataflow, &["Down", "j"], A::Down, "", "Go to a consumer"),
        bind(Dataflow, &["Left", "h"], A::Left, "", "Take the branch to the left"),
        bind(Dataflow, &["Right", "l"], A::Right, "", "Take the branch to the right"),

        bind(Surgery, &["Enter", "w"], A::Accept, "write", "Write the result to a file"),
        bind(Surgery, &["Tab", "Right", "l"], A::Right, "next", "Choose what to write: freeze, extract, prune, export, resave or weights"),
        bind(Surgery, &["Shift-Tab", "Left", "h"], A::Left, "", "Choose the previous one"),
        bind(Surgery, &["y"], A::CopyCommand, "copy command", "Copy the command that does the same"),
        bind(Surgery, &["Space"], A::ToggleRemoved, "list removed", "List what goes, or what stays"),
        bind(Surgery, &["o"], A::Change(Setting::Optimize), "", "Optimise for inference, or not"),
        bind(Surgery, &["v"], A::Change(Setting::Verify), "", "Run the model and the result to compare them, or not"),
        bind(Surgery, &["e"], A::Change(Setting::Averages), "", "Take the moving averages in place of the weights, or not"),
        bind(Surgery, &["d"], A::Change(Setting::StripDefaults), "", "Strip default attributes for an older runtime, or not"),
        bind(Surgery, &["="], A::Change(Setting::Set), "", "Make placeholders constants"),
        bind(Surgery, &["i"], A::Change(Setting::InputShapes), "", "Give inputs other shapes"),
        bind(Surgery, &["c"], A::Change(Setting::Inputs), "", "Cut the graph at tensors, which become its inputs"),
        bind(Surgery, &["r"], A::Change(Setting::Rename), "", "Rename nodes, or a checkpoint's keys and scopes"),
        bind(Surgery, &["t"], A::Change(Setting::DropOptimizer), "", "Resave: drop the optimizer's training state, or not"),
        bind(Surgery, &["x"], A::Change(Setting::Drop), "", "Resave: drop the keys that fit a pattern"),
        bind(Surgery, &["m"], A::Change(Setting::Match), "", "Resave: rename keys to match another graph"),
        bind(Surgery, &["f"], A::Change(Setting::Safetensors), "", "Weights: change the format, between .npz and .safetensors"),
        bind(Surgery, &["a"], A::Change(Setting::AllTensors), "", "Weights: save every tensor, or just the parameters"),
        bind(Surgery, &["z"], A::Change(Setting::Dequantize), "", "Weights: dequantise, or not"),

        bind(RunForm, &["Enter"], A::Accept, "run", "Run the model"),
        bind(RunForm, &["Tab"], A::Complete, "next field", "Complete the path that is typed, or else go to the next field"),
        bind(RunForm, &["Shift-Tab"], A::Up, "", "Go to the previous field"),
        bind(RunForm, &["Space"], A::Right, "change", "Take the next option. Left and Right choose too"),

        bind(Running, &["Esc"], A::Cancel, "stop", "Stop the run"),

        bind(Saving, &["Enter"], A::Accept, "write", "Write the file"),
        bind(Saving, &["y"], A::Replace, "replace", "Replace a file that exists, when asked"),
        bind(Saving, &["Esc"], A::Cancel, "back", "Back out, or stop writing"),

        bind(Viewer, &["m"], V(C::HeatMap), "heat map", "Show a heat map, or the numbers"),
        bind(Viewer, &["p"], V(C::Pictures), "pictures", "Show the slices as a sheet of maps or a picture, or the numbers"),
        bind(Viewer, &["z"], V(C::Zoom), "zoom in", "Zoom in to single values or to one map, or out again"),
        bind(Viewer, &["d"], V(C::Dequantize), "dequantise", "Show a quantised tensor dequantised, or as stored"),
        bind(Viewer, &["x"], V(C::Hex), "hex", "Show strings as hex, or as text"),
        bind(Viewer, &["Enter"], A::Accept, "open", "Show the whole string"),
        bind(Viewer, &["/"], A::Search, "search", "Search a tensor of strings. In one of numbers, go to an index"),
        bind(Viewer, &["n"], A::NextResult, "next NaN", "Go to the next NaN or infinity, or to the next string that matches"),
        bind(Viewer, &["N"], A::PreviousResult, "", "Go to the previous string that matches"),
        bind(Viewer, &["w"], V(C::NextTensor), "next weight", "View the next weight that the node uses, or its activation again"),
        bind(Viewer, &["y"], A::CopyTensor, "copy", "Copy the value"),
        bind(Viewer, &[":"], V(C::GoTo), "go to", "Go to an index such as 3,4, or to a slice such as :,:,0,5"),
        bind(Viewer, &["s"], V(C::Save), "save", "Save the tensor as a .npy file"),
        bind(Viewer, &[">"], V(C::FindMax), "max", "Go to the next place of the maximum"),
        bind(Viewer, &["<"], V(C::FindMin), "min", "Go to the next place of the minimum"),
        bind(Viewer, &["Y"], V(C::CopySlice), "copy slice", "Copy a slice as nested lists"),
        bind(Viewer, &["S"], V(C::SaveSlice), "save slice", "Save a slice as a .npy file"),
        bind(Viewer, &["]"], V(C::NextSlice), "", "Go to the next slice"),
        bind(Viewer, &["["], V(C::PreviousSlice), "", "Go to the previous slice"),
        bind(Viewer, &["Tab"], V(C::NextStack), "", "Step through slices along another axis"),
        bind(Viewer, &["r"], V(C::RowAxis), "", "Take another axis for the rows"),
        bind(Viewer, &["c"], V(C::ColumnAxis), "", "Take another axis for the columns"),
        bind(Viewer, &["t"], V(C::Transpose), "transpose", "Swap rows and columns"),
        bind(Viewer, &["0"], V(C::RowStart), "", "Move to the start of the row"),
        bind(Viewer, &["$"], V(C::RowEnd), "", "Move to its end"),
        bind(Viewer, &["H"], V(C::PageLeft), "", "Move left a page"),
        bind(Viewer, &["L"], V(C::PageRight), "", "Move right a page"),

        bind(FullString, &["x"], V(C::Hex), "hex", "Show it as hex, or as text"),
        bind(FullString, &["y"], A::CopyTensor, "copy", "Copy it"),

        bind(Weights, &["v"], A::ViewValues, "values", "View the values"),
        bind(Weights, &["Enter"], A::Accept, "go to", "Select the node in the tree"),
        bind(Weights, &["s"], V(C::SortBySize), "size", "Sort by size. A second press reverses the order"),
        bind(Weights, &["n"], V(C::SortByName), "name", "Sort by name"),
        bind(Weights, &["m"], V(C::SortByMagnitude), "magnitude", "Sort by greatest absolute value, NaN and infinity first"),
        bind(Weights, &["/"], A::Search, "filter", "Keep the rows whose name or dtype has every word"),
        bind(Weights, &["a"], V(C::ListAll), "all tensors", "Add small constants, optimizer slots and bookkeeping, or leave them out"),
        bind(Weights, &["y"], A::CopyKey, "copy name", "Copy the name under which it is stored, such as the checkpoint key"),
        bind(Weights, &["Y"], A::CopyNode, "", "Copy the name of its node"),

        bind(Question, &["Enter"], A::Accept, "accept", "Accept what is typed"),
        bind(CopyAs, &["Enter", "y"], A::Accept, "copy", "Copy what the preview shows"),
        bind(CopyAs, &["PgDn", "Space"], A::PageDown, "scroll", "Scroll the preview down"),
        bind(CopyAs, &["PgUp"], A::PageUp, "", "Scroll it up"),
        bind(CopyAs, &["Esc", "c"], A::Cancel, "back", "Close the menu"),

        bind(Palette, &["Enter"], A::Accept, "do it", "Do the action"),

        bind(Findings, &["Enter"], A::Accept, "go to", "Go to the finding's node"),
        bind(Findings, &["y"], A::CopyTensor, "copy", "Copy the finding"),
        bind(Findings, &["!"], A::Cancel, "", "Close the list. A check that is under way goes on"),

        bind(Files, &["Tab", "Enter"], A::SwitchPane, "text", "Switch between the list and the file's text"),
        bind(Files, &["/"], A::Search, "filter", "Keep the lines that have some text"),
        bind(Files, &["y"], A::CopyTensor, "copy line", "Copy the line, or the file's name"),

        bind(Models, &["Enter"], A::Accept, "open", "Open the model"),
        bind(Models, &["Down", "Ctrl-N", "Tab"], A::Down, "", "Next model"),
        bind(Models, &["Up", "Ctrl-P", "Shift-Tab"], A::Up, "", "Previous model"),

        bind(Switcher, &["Enter"], A::Accept, "switch", "Switch to it, keeping the selection"),

        bind(Typing, &["Left"], A::Edit(Edit::Left), "", "Move left"),
        bind(Typing, &["Right"], A::Edit(Edit::Right), "", "Move right"),
        bind(Typing, &["Home", "Ctrl-A"], A::Edit(Edit::Start), "", "Move to the start"),
        bind(Typing, &["End", "Ctrl-E"], A::Edit(Edit::End), "", "Move to the end"),
        bind(Typing, &["Backspace"], A::Edit(Edit::Backspace), "", "Delete the letter before the cursor"),
        bind(Typing, &["Delete"], A::Edit(Edit::Delete), "", "Delete the letter under it"),
        bind(Typing, &["Ctrl-W"], A::Edit(Edit::DeleteWord), "", "Delete the word before it"),
        bind(Typing, &["Ctrl-U"], A::Edit(Edit::DeleteToStart), "", "Delete everything before it"),

        bind(Everywhere, &["Down", "j"], A::Down, "", "Move down"),
        bind(Everywhere, &["Up", "k"], A::Up, "", "Move up"),
        bind(Everywhere, &["Left", "h"], A::Left, "", "Move left"),
        bind(Everywhere, &["Right", "l"], A::Right, "", "Move right"),
        bind(Everywhere, &["PgDn", "Ctrl-F", "Ctrl-D"], A::PageDown, "", "Move down a page"),
        bind(Everywhere, &["PgUp", "Ctrl-B", "Ctrl-U"], A::PageUp, "", "Move up a page"),
        bind(Everywhere, &["Home", "g"], A::First, "", "Move to the top"),
        bind(Everywhere, &["End", "G"], A::Last, "", "Move to the bottom"),
        bind(Everywhere, &["Enter"], A::Accept, "", "Accept"),
        bind(Everywhere, &["Esc"], A::Cancel, "back", "Back out"),
        bind(Everywhere, &["F2"], A::ToggleMouse, "", "Leave the mouse to the terminal, to select text, or take it back"),
        bind(Everywhere, &["Ctrl-R"], A::Reload, "", "Read the model again"),
        bind(Everywhere, &["Ctrl-L"], A::Redraw, "", "Draw the screen again"),
        bind(Everywhere, &["Ctrl-Z"], A::Suspend, "", "Suspend to the shell"),
        bind(Everywhere, &[":", "Ctrl-P"], A::Palette, "actions", "Find any action by typing its name"),
        bind(Everywhere, &["?", "F1"], A::Help, "help", "Show the keys"),
        bind(Everywhere, &["q", "Ctrl-C"], A::Quit, "quit", "Quit"),
    ]
};

impl Context {
    pub fn title(self) -> &'static str {
        match self {
            Self::Explorer => "Explorer",
            Self::Tree => "Nodes and Layers",
            Self::Detail => "Details",
            Self::Search => "Search",
            Self::Dataflow => "Box view",
            Self::Viewer => "Tensor viewer",
            Self::FullString => "A whole string",
            Self::Weights => "Table of weights",
            Self::Question => "An index, a slice, a search or a filter",
            Self::CopyAs => "Copy as",
            Self::Palette => "Actions",
            Self::Help => "Help",
            Self::Surgery => "Surgery",
            Self::Saving => "Writing a file",
            Self::Findings => "Check",
            Self::RunForm => "The inputs of a run",
            Self::Running => "While it runs",
            Self::Files => "Files",
            Self::Models => "Choosing a model",
            Self::Switcher => "Switching",
            Self::Typing => "Typing",
            Self::Everywhere => "Everywhere",
        }
    }

    /// The contexts whose keys apply in this one. Of two that bind a key, the earlier wins.
    pub fn stack(self, typing: bool) -> Vec<Self> {
        let explorer = matches!(self, Self::Tree | Self::Detail).then_some(Self::Explorer);
        [Some(self), explorer, typing.then_some(Self::Typing), Some(Self::Everywhere)].into_iter().flatten().collect()
    }

    pub fn bindings(self) -> impl Iterator<Item = &'static Binding> {
        BINDINGS.iter().filter(move |binding| binding.context == self)
    }

    /// Every context that has keys, in the order of the table.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for binding in BINDINGS {
            if !all.contains(&binding.context) {
                all.push(binding.context);
            }
        }
        all
    }
}

pub fn binding_of(stack: &[Context], key: &str) -> Option<&'static Binding> {
    stack.iter().flat_map(|context| context.bindings()).find(|binding| binding.keys.contains(&key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_in_one_place() {
        for binding in BINDINGS {
            let places = match binding.context {
                Context::Explorer => vec![Context::Tree, Context::Detail, Context::Explorer],
                context => vec![context],
            };
            for key in binding.keys {
                assert_eq!(binding_of(&places, key).unwrap().help, binding.help, "{key} is bound twice");
            }
        }
    }

    #[test]
    fn the_docs_list_every_key() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/explorer.md");
        let written = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        let mut page = written[..written.find("\n### Explorer\n").unwrap()].to_owned();
        for context in Context::all() {
            page += &format!("\n### {}\n\n| Key | Action |\n|---|---|\n", context.title());
            for binding in context.bindings() {
                page += &format!("| `{}` | {} |\n", binding.keys.join("` `"), binding.help);
            }
        }
        if std::env::var_os("UPDATE_DOCS").is_some() {
            return std::fs::write(path, &page).unwrap();
        }
        assert!(written == page, "docs/explorer.md is out of date: run UPDATE_DOCS=1 cargo test --lib keymap");
    }
}
