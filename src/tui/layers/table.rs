//! The columns of the Layers tab, and what each row says in them.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::chart::EntryId;
use super::fitting::{fitted_kind, fitted_name, fitted_span};
use super::lanes::Stroke;
use super::sheet::{Order, Sheet, amounts};
use crate::analysis::layers::{Block, BlockKind, Layer};
use crate::model::OutputRef;
use crate::tensor::Shape;
use crate::text::{compact, counted, elide_middle, escape};
use crate::tui::live::{Run, cells};
use crate::tui::theme;
use crate::tui::widgets::{Columns, cut_short, mark, span};

/// The columns suit this many rows, spread over the sheet, so that they stay put while it scrolls.
const SAMPLED: usize = 1000;
const GAP: usize = 2;
const ARROW_WIDTH: usize = 2;
/// `25.6 M`, and a space or a `≥` before it.
const NUMBER_WIDTH: usize = 7;
/// Every name gets this many columns before any other column gets one.
const READABLE_NAME: usize = 12;
const WIDEST_SHAPE: usize = 28;
/// From this width on, each level is indented by two columns rather than one, and shapes may have their spaces.
const ROOMY: usize = 100;
const TITLES: [&str; 2] = ["params", "mult-adds"];
const BAR_STYLES: [Style; 2] = [theme::PARAMETERS, theme::COMPUTE];
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// In columns of the screen, without the gaps between them. A column of no width is left out.
#[derive(Clone, Copy, Default)]
struct Widths {
    name: usize,
    kind: usize,
    shape: usize,
    /// Of the parameters and of the multiply-adds.
    numbers: [usize; 2],
    bar: usize,
    /// After a run: the minimum and maximum, the histogram, and the error against another model.
    range: usize,
    spread: usize,
    error: usize,
    /// Before each of those three.
    live_gap: usize,
}

impl Widths {
    fn total(self) -> usize {
        let spaced = |width: usize, gap: usize| if width > 0 { width + gap } else { 0 };
        let live: usize =
            [self.range, self.spread, self.error].into_iter().map(|width| spaced(width, self.live_gap)).sum();
        self.name + spaced(self.kind, GAP) + spaced(self.shape, GAP) + self.amount(0) + self.amount(1) + live
    }

    /// A number with its bar.
    fn amount(self, which: usize) -> usize {
        if self.numbers[which] > 0 && self.bar > 0 { self.numbers[which] + 1 + self.bar } else { self.numbers[which] }
    }
}

pub struct Table<'a> {
    sheet: &'a Sheet,
    run: Option<&'a Run>,
    widths: Widths,
    width: usize,
    has_tight_shapes: bool,
    is_unicode: bool,
}

impl<'a> Table<'a> {
    pub fn new(sheet: &'a Sheet, run: Option<&'a Run>, width: usize, is_unicode: bool) -> Self {
        let mut table = Self { sheet, run, widths: Widths::default(), width, has_tight_shapes: false, is_unicode };
        let (mut wanted, mut least) = (Widths::default(), Widths::default());
        for &id in sheet.rows().iter().step_by(sheet.rows().len() / SAMPLED + 1) {
            let shape = shape_text(&sheet.chart.last(id).shape);
            let (start, name) = (table.indent(id) + ARROW_WIDTH, escape(table.label(id)).width());
            wanted.name = wanted.name.max(start + name);
            least.name = least.name.max(start + name.min(READABLE_NAME));
            wanted.kind = wanted.kind.max(escape(table.kind(id)).width());
            wanted.shape = wanted.shape.max(shape.len().min(WIDEST_SHAPE));
            least.shape = least.shape.max(shape.replace(' ', "").len().min(WIDEST_SHAPE));
        }
        least.shape = least.shape.max("output".len());
        wanted.shape = if width < ROOMY { least.shape } else { wanted.shape.max(least.shape) };
        let network = sheet.chart.network();
        wanted.numbers =
            [network.parameters > 0, !network.multiply_adds.is_zero()].map(|has| usize::from(has) * NUMBER_WIDTH);
        if let Some(run) = run {
            (wanted.range, wanted.spread) = (cells::RANGE_WIDTH, cells::SPREAD_WIDTH);
            wanted.error = run.compared().map_or(0, |_| cells::ERROR_WIDTH);
        }
        let room = width.saturating_sub(table.name_column());
        table.widths = share_out(room, wanted, least, sheet.order() != Order::Execution);
        table.has_tight_shapes = width < ROOMY || table.widths.shape < wanted.shape;
        table
    }

    /// The title of each column but the name's, with where it starts.
    pub fn titles(&self) -> Vec<(usize, &'static str)> {
        let Widths { name, kind, shape, .. } = self.widths;
        let (mut titles, mut column) = (Vec::new(), self.name_column() + name);
        for (title, width) in [("kind", kind), ("output", shape)].into_iter().filter(|column| column.1 > 0) {
            titles.extend((title.len() <= width).then_some((column + GAP, title)));
            column += GAP + width;
        }
        for which in (0..2).filter(|&which| self.widths.numbers[which] > 0) {
            let title = if TITLES[which].len() < self.widths.amount(which) { TITLES[which] } else { "m-adds" };
            titles.push((column + 1 + self.widths.numbers[which] - NUMBER_WIDTH, title));
            column += self.widths.amount(which);
        }
        let Widths { range, spread, error, live_gap, .. } = self.widths;
        for (title, width) in [(cells::RANGE_TITLE, range), ("values", spread), (cells::ERROR_TITLE, error)] {
            let padding = title.len() - title.trim_start().len();
            titles.extend((width > 0).then_some((column + live_gap + padding, title.trim_start())));
            column += if width > 0 { live_gap + width } else { 0 };
        }
        titles
    }

    /// The line above the rows.
    pub fn title_line(&self) -> Line<'static> {
        let count = counted(self.sheet.chart.network().layers.len(), "layer");
        let mut line = Columns::new(self.width).text(count, theme::HEADING);
        for (column, title) in self.titles() {
            if let Some(padding) = (column + line.room()).checked_sub(self.width).filter(|&padding| padding > 0) {
                line = line.text(format!("{:padding$}{title}", ""), theme::FAINT);
            }
        }
        line.line()
    }

    /// The column after a row's arrow.
    pub fn arrow_end(&self, id: EntryId) -> usize {
        self.name_column() + self.indent(id) + ARROW_WIDTH
    }

    pub fn label(&self, id: EntryId) -> &'a str {
        let chart = &self.sheet.chart;
        if self.sheet.order() == Order::Execution || chart.last(id).is_input() {
            chart.label(id)
        } else {
            chart.short_name(&chart.block(id).name)
        }
    }

    /// `others` are the names in sight.
    pub fn line(&self, id: EntryId, others: &[&str], marked: &[OutputRef]) -> Line<'static> {
        let (chart, is_open) = (&self.sheet.chart, self.sheet.is_open(id));
        let block = chart.block(id);
        let mut spans = self.lanes(id);
        spans.extend(self.name(id, others, marked));
        let kind_style = if is_open {
            theme::FAINT
        } else if amounts(block) == [0; 2] {
            theme::PLAIN
        } else {
            theme::OP
        };
        spans.extend(cell(&fitted_kind(self.kind(id), self.widths.kind), self.widths.kind, kind_style));
        spans.extend(cell(&if is_open { String::new() } else { self.shape(id) }, self.widths.shape, theme::PLAIN));
        for which in (0..2).filter(|&which| self.widths.numbers[which] > 0) {
            let style = if is_open { theme::FAINT } else { theme::PLAIN };
            spans.push(span(format!("{:>1$}", number(block, which), self.widths.numbers[which]), style));
            if self.widths.bar > 0 {
                let bar = self.bar(if is_open { 0 } else { amounts(block)[which] }, self.sheet.greatest[which]);
                spans.push(span(format!(" {bar:0$}", self.widths.bar), BAR_STYLES[which]));
            }
        }
        spans.extend(self.run.filter(|_| !is_open).into_iter().flat_map(|run| self.live_cells(run, id)));
        spans.into()
    }

    fn live_cells(&self, run: &Run, id: EntryId) -> Vec<Span<'static>> {
        let (chart, Widths { range, spread, error, live_gap, .. }) = (&self.sheet.chart, self.widths);
        let record = run.of_layer(chart, id);
        let troubles = || run.suspects_in(chart, id).map(|suspect| suspect.trouble);
        let cells = [
            (range > 0).then(|| vec![cells::range(record)]),
            (spread > 0).then(|| vec![cells::spread(record, troubles(), spread)]),
            (error > 0).then(|| cells::error(record.and_then(|record| run.pair(record)), troubles())),
        ];
        cells.into_iter().flatten().flat_map(|cell| [Span::raw(" ".repeat(live_gap))].into_iter().chain(cell)).collect()
    }

    fn name_column(&self) -> usize {
        self.sheet.lanes.width().max(1) + 1
    }

    fn indent(&self, id: EntryId) -> usize {
        let depth = std::iter::successors(self.sheet.parent(id), |&id| self.sheet.parent(id)).count();
        (depth * if self.width >= ROOMY { 2 } else { 1 }).min(self.width / 8)
    }

    /// An open block leaves that to its rows, unless they are the same over and over.
    fn kind(&self, id: EntryId) -> &'a str {
        let block = self.sheet.chart.block(id);
        if self.sheet.is_open(id) && !matches!(block.kind, BlockKind::Repeat { .. }) { "" } else { &block.summary }
    }

    fn shape(&self, id: EntryId) -> String {
        let spaced = shape_text(&self.sheet.chart.last(id).shape);
        let is_tight = self.has_tight_shapes || spaced.len() > self.widths.shape;
        elide_middle(&if is_tight { spaced.replace(' ', "") } else { spaced }, self.widths.shape).into_owned()
    }

    fn lanes(&self, id: EntryId) -> Vec<Span<'static>> {
        let colour = |lane: usize| theme::LANES[lane % theme::LANES.len()];
        let mut strokes = self.sheet.lanes.strokes(self.sheet.row_of(id));
        // A sorted sheet has dots but no edges.
        strokes.extend(strokes.is_empty().then_some(Stroke::Dot(0)));
        let piece = |stroke| match stroke {
            Stroke::Dot(lane) => Span::styled(dot(self.sheet.chart.last(id)), colour(lane)),
            Stroke::Line(glyph, lane) => Span::styled(glyph.to_string(), colour(lane)),
            Stroke::Bundle(glyph) => Span::styled(glyph.to_string(), theme::BUNDLE),
            Stroke::Blank => Span::raw(" "),
        };
        strokes.into_iter().chain([Stroke::Blank]).map(piece).collect()
    }

    fn name(&self, id: EntryId, others: &[&str], marked: &[OutputRef]) -> Vec<Span<'static>> {
        let (chart, is_open) = (&self.sheet.chart, self.sheet.is_open(id));
        let (arrow, style) = match chart.block(id).kind {
            BlockKind::Layer if chart.last(id).can_be_opened() => ("» ", theme::LINK),
            BlockKind::Layer if chart.last(id).is_input() || chart.last(id).is_output => ("  ", theme::STRONG),
            BlockKind::Layer => ("  ", theme::PLAIN),
            kind => {
                (if is_open { "▾ " } else { "▸ " }, if kind == BlockKind::Chain { theme::PLAIN } else { theme::SCOPE })
            }
        };
        let holds = |tensor: &OutputRef| {
            let layer = chart.layer_of(tensor.node);
            layer.is_some_and(|layer| chart.block(id).layers.contains(&layer.index()))
        };
        let is_marked = !is_open && marked.iter().take(SAMPLED).any(holds);
        let start = Columns::new(self.widths.name).text(" ".repeat(self.indent(id)) + arrow, theme::FAINT);
        let start = start.spans(mark(is_marked));
        // The name of a span, `first…last`, would be unreadable with its middle cut out again, unless `last` is a count.
        let label = self.label(id);
        let name = match label.rsplit_once('…') {
            Some((_, last)) if last.starts_with(char::is_alphabetic) => self.span_name(id, start.room()),
            _ => fitted_name(label, start.room(), others),
        };
        let padding = " ".repeat(start.room().saturating_sub(name.width()));
        start.spans([Span::styled(name, style), Span::raw(padding)]).line().spans
    }

    /// Cut short, the turns of a repeat would all look alike, so they are numbered instead.
    fn span_name(&self, id: EntryId, room: usize) -> String {
        let (chart, label) = (&self.sheet.chart, escape(self.label(id)));
        let repeat = chart
            .parent(id)
            .map(|outer| chart.block(outer))
            .filter(|outer| matches!(outer.kind, BlockKind::Repeat { .. }));
        match repeat.filter(|_| label.width() > room) {
            Some(repeat) => {
                let turn = repeat.children.partition_point(|turn| turn.layers.start <= chart.block(id).layers.start);
                cut_short(&format!("{turn} of {}", repeat.children.len()), room)
            }
            None => fitted_span(&label, room),
        }
    }

    fn bar(&self, amount: u64, greatest: u64) -> String {
        let eighths = (amount as f64 / greatest.max(1) as f64 * (8 * self.widths.bar) as f64).round() as usize;
        match self.is_unicode {
            true => "█".repeat(eighths / 8) + EIGHTHS[eighths % 8],
            false => "#".repeat((eighths + 4) / 8),
        }
    }
}

/// Widens the columns step by step, in order of what says most, as far as there is room.
fn share_out(room: usize, wanted: Widths, least: Widths, is_sorted: bool) -> Widths {
    let mut widths = Widths { name: least.name.min(room), live_gap: 1, ..Widths::default() };
    let grant = |widths: &mut Widths, wider: Widths| *widths = if wider.total() <= room { wider } else { *widths };
    let stretch = |widths: &mut Widths, name: usize, kind: usize| {
        for step in 0..name.max(kind) {
            let name = widths.name.max(wanted.name.min(name).min(step + 1));
            grant(widths, Widths { name, ..*widths });
            let kind = widths.kind.max(wanted.kind.min(kind).min(step + 1));
            grant(widths, Widths { kind, ..*widths });
        }
    };
    let widths = &mut widths;
    stretch(widths, 12, 12);
    if wanted.range > 0 {
        grant(widths, Widths { numbers: wanted.numbers.map(|width| width * usize::from(is_sorted)), ..*widths });
        grant(widths, Widths { error: wanted.error, ..*widths });
        grant(widths, Widths { spread: wanted.spread, ..*widths });
        grant(widths, Widths { range: wanted.range, ..*widths });
        stretch(widths, 16, 14);
        grant(widths, Widths { shape: least.shape, ..*widths });
        stretch(widths, 24, 24);
        grant(widths, Widths { live_gap: GAP, ..*widths });
        grant(widths, Widths { spread: wanted.spread * 3 / 2, ..*widths });
    }
    grant(widths, Widths { shape: least.shape, ..*widths });
    grant(widths, Widths { numbers: [wanted.numbers[0], widths.numbers[1]], ..*widths });
    grant(widths, Widths { numbers: wanted.numbers, ..*widths });
    grant(widths, Widths { bar: 2, ..*widths });
    stretch(widths, 19, 20);
    stretch(widths, 26, 28);
    grant(widths, Widths { numbers: widths.numbers.map(|width| width + usize::from(width > 0)), ..*widths });
    grant(widths, Widths { shape: wanted.shape, ..*widths });
    grant(widths, Widths { bar: 4, ..*widths });
    stretch(widths, 36, 40);
    (5..=10).for_each(|bar| grant(widths, Widths { bar, ..*widths }));
    stretch(widths, 64, 64);
    *widths
}

fn cell(text: &str, width: usize, style: Style) -> Option<Span<'static>> {
    let padding = width.saturating_sub(text.width());
    (width > 0).then(|| Span::styled(format!("{:GAP$}{text}{:padding$}", "", ""), style))
}

fn dot(layer: &Layer) -> &'static str {
    if layer.is_output {
        "◉"
    } else if layer.is_input() {
        "○"
    } else {
        "●"
    }
}

fn shape_text(shape: &Shape) -> String {
    shape.dims().map_or_else(|| "?".to_owned(), |_| shape.to_string())
}

/// A count that leaves something out says so.
fn number(block: &Block, which: usize) -> String {
    let is_partial = which == 1 && (block.multiply_adds.uncounted > 0 || block.multiply_adds.in_loop);
    match (amounts(block)[which], is_partial) {
        (0, false) => String::new(),
        (0, true) => "?".to_owned(),
        (amount, false) => compact(amount),
        (amount, true) => format!("≥{}", compact(amount)),
    }
}
