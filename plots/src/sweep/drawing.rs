//! Draws each kind of chart from the arranged runs of a sweep.

use std::collections::{BTreeMap, BTreeSet};

use collsim_experiments::results::{
    FigureOptions, Interval, Lead, Results, fastest, median, pairs, share, stand_in,
};
use collsim_models::MemoryCause;
use collsim_sim_core::InputError;

use super::{
    Choice, Kind,
    arrangement::{Arrangement, Cells, Levels, Place, describe},
    limits::limited,
    overlay,
    table::{Measure, TIME, Table},
};
use crate::{
    Axis, Figure, Unit,
    axis::in_a_sentence,
    charts::{BestMap, Cell, Failure, Intervals, Lines, Point, Stack, StackShape},
};

/// With fewer repeats, the interval of a median is their whole range and covers less than 95%.
pub(crate) const FEWEST_FOR_INTERVAL: usize = 6;

struct Drawing<'a> {
    choice: &'a Choice,
    table: &'a Table<'a>,
    layout: Arrangement<'a>,
    cells: BTreeMap<Place, Vec<usize>>,
    /// What the figure leaves out.
    caveats: Vec<String>,
    /// What is wrong with the choices, or the rows of an overlay. The figure does not show these.
    remarks: Vec<String>,
}

impl<'a> Drawing<'a> {
    fn new(table: &'a Table, choice: &'a Choice, remarks: Vec<String>) -> Result<Self, InputError> {
        let layout = Arrangement::new(table, choice)?;
        let Cells { rows, mut caveats } = layout.cells();
        caveats.extend(table.unfinished().into_iter().chain(table.fallbacks()));
        Ok(Self { choice, table, layout, cells: rows, caveats, remarks })
    }

    fn draw(&mut self) -> Result<Figure, InputError> {
        let size = self.choice.size;
        let mut chart = match self.choice.kind {
            Kind::Scaling | Kind::Bandwidth => self.scaling()?,
            Kind::Speedup => self.speedup()?,
            Kind::Hangs => self.hangs()?,
            Kind::Best => return Ok(self.best()?.draw(size)),
            Kind::Memory => return Ok(self.memory()?.draw(size)),
        };
        self.caveats.extend(match chart.cut_off() {
            0 => None,
            1 => Some("1 point lies beyond the y axis.".to_owned()),
            points => Some(format!("{points} points lie beyond the y axis.")),
        });
        chart.note(self.note(self.statistic()));
        Ok(chart.draw(size))
    }

    /// What the runs have in common, and `what` this figure shows of them.
    fn title(&self, what: String) -> String {
        self.choice.options.title.clone().unwrap_or_else(|| match self.table.title() {
            subject if subject.is_empty() => what,
            subject => format!("{subject}: {}", in_a_sentence(&what)),
        })
    }

    fn against_x(&self, y: &Axis) -> String {
        format!("{} against {}", y.label, in_a_sentence(&self.layout.x.label()))
    }

    fn x_axis(&self) -> Result<Axis, InputError> {
        let FigureOptions { x_label, x_limits, .. } = &self.choice.options;
        as_chosen(self.layout.x.axis(self.choice.linear_x), x_label, x_limits)
            .map_err(|error| error.at("x-limits"))
    }

    fn chosen_y(&self, y: Axis) -> Result<Axis, InputError> {
        as_chosen(y, &self.choice.options.y_label, &self.choice.options.y_limits)
            .map_err(|error| error.at("y-limits"))
    }

    /// The names of the series, in their order.
    fn series_among<'p>(&self, places: impl Iterator<Item = &'p Place>) -> Vec<String> {
        let levels: BTreeSet<&Levels> = places.map(|place| &place.series).collect();
        levels.into_iter().map(|levels| describe(&self.layout.series, levels)).collect()
    }

    fn measure(&self) -> Result<Measure, InputError> {
        self.table.measure(self.choice.options.y.as_deref().unwrap_or(TIME)).map_err(|error| error.at("y"))
    }

    /// The most runs of a point, if there are several.
    fn repeats(&self) -> Option<usize> {
        self.cells.values().map(Vec::len).max().filter(|&repeats| repeats > 1)
    }

    /// What a point and its interval are.
    fn statistic(&self) -> Option<String> {
        let repeats = self.repeats()?;
        let completed =
            |rows: &Vec<usize>| rows.iter().filter(|&&row| self.table.failures[row].is_none()).count();
        let has_few = self.cells.values().any(|rows| (1..FEWEST_FOR_INTERVAL).contains(&completed(rows)));
        let is_bare = self.choice.intervals == Intervals::None;
        Some(match self.choice.kind {
            Kind::Hangs if is_bare => format!("Share of {repeats} repeats."),
            _ if is_bare => format!("Median of {repeats} repeats."),
            Kind::Hangs => format!("Share of {repeats} repeats, with its 95% interval."),
            _ if repeats < FEWEST_FOR_INTERVAL => format!("Median and range of {repeats} repeats."),
            _ if has_few => format!(
                "Median of {repeats} repeats, with its 95% interval, or the range where fewer than {FEWEST_FOR_INTERVAL} completed."
            ),
            _ => format!("Median of {repeats} repeats, with its 95% interval."),
        })
    }

    /// The user's footnote, or else the runs' further settings, `remark` and what is left out.
    fn note(&self, remark: Option<String>) -> String {
        let conditions = self.table.conditions();
        let usual =
            || conditions.iter().chain(&remark).chain(&self.caveats).cloned().collect::<Vec<_>>().join(" ");
        self.choice.options.note.clone().unwrap_or_else(usual)
    }

    fn y_axis(&self, label: String, unit: Unit) -> Axis {
        if self.choice.linear_y { Axis::linear(label, unit) } else { Axis::log(label, unit) }
    }

    /// A point at each place, made by `point` from its x and its rows.
    fn lines(&self, y: Axis, point: impl Fn(f64, &Place, &[usize]) -> Point) -> Result<Lines, InputError> {
        let Arrangement { x, series, panels, .. } = &self.layout;
        let (x_axis, title) = (self.x_axis()?, self.title(self.against_x(&y)));
        let shown = self.cells.keys().filter(|place| x_axis.admits(x.levels[place.x].place));
        let listed = self.series_among(shown);
        if listed.is_empty() && self.choice.options.x_limits.is_some() {
            return Err(InputError::new("no run lies between them").at("x-limits").fix("widen them"));
        }
        if x.unit.is_none() && !self.choice.slopes.is_empty() {
            return Err(InputError::new("an axis of names has no slope")
                .at("slope")
                .fix("choose a number with --x"));
        }
        let mut chart = Lines::new(title, x_axis, self.chosen_y(y)?);
        chart.intervals(self.choice.intervals);
        self.choice.slopes.iter().for_each(|slope| chart.add_slope(slope.clone()));
        listed.iter().for_each(|name| chart.list_series(name));
        for (place, rows) in &self.cells {
            let point = point(x.levels[place.x].place, place, rows);
            chart.add(&describe(panels, &place.panel), &describe(series, &place.series), point);
        }
        Ok(chart)
    }

    /// The median of `values`, marked with the gravest failure among `rows`.
    fn median_point(&self, x: f64, values: Vec<f64>, rows: &[usize]) -> Point {
        let failure = rows.iter().filter_map(|&row| self.table.failures[row]).min();
        match (median(&values), failure) {
            (None, Some(failure)) => Point::failed(x, failure),
            (None, None) => Point::new(x, f64::NAN),
            (Some(median), None) => point_at(x, median),
            (Some(median), Some(failure)) => point_at(x, median).partly(failure),
        }
    }

    fn scaling(&mut self) -> Result<Lines, InputError> {
        let measure = self.measure()?;
        let size = match self.choice.kind {
            Kind::Bandwidth => Some(self.table.sizes(&measure)?),
            _ => None,
        };
        let shown = |value: f64, bytes: Option<f64>| bytes.map_or(value, |bytes| bytes / value);
        let measured = match &self.choice.overlay {
            Some(path) => overlay::read(
                path,
                &self.layout,
                &measure,
                &self.cells,
                &mut self.caveats,
                &mut self.remarks,
            )?,
            None => Vec::new(),
        };
        let y = match size {
            Some(_) if self.table.setting("total_size").is_ok() => {
                self.y_axis("Bandwidth (a rank's share / time)".into(), Unit::BytesPerSecond)
            }
            Some(_) => self.y_axis("Bandwidth (size / time)".into(), Unit::BytesPerSecond),
            None => self.y_axis(measure.label(), measure.unit),
        };
        let bytes_of = |row: usize| size.map(|size| size.levels[size.of_row[row]].place);
        let mut chart = self.lines(y, |x, _, rows| {
            let values = rows.iter().filter_map(|&row| Some(shown(measure.values[row]?, bytes_of(row))));
            self.median_point(x, values.filter(|value| value.is_finite()).collect(), rows)
        })?;
        for point in measured {
            let no_size = || InputError::new("a measured bandwidth needs a size in every row").at("overlay");
            let bytes = size.map(|_| point.size.ok_or_else(no_size)).transpose()?;
            chart.add_measured(&point.panel, &point.series, point.x, shown(point.value, bytes));
        }
        Ok(chart)
    }

    /// Each repeat is set against the same repeat of the baseline, which met the same noise.
    fn speedup(&self) -> Result<Lines, InputError> {
        let (measure, layout) = (self.measure()?, &self.layout);
        let (setting, level) = match &self.choice.options.baseline {
            Some(text) => self.table.find_level(text).map_err(|error| error.at("baseline"))?,
            None => {
                let rival = layout.series.iter().copied().find(|setting| setting.unit.is_none());
                let setting = rival.unwrap_or(layout.x);
                (setting, setting.natural_first())
            }
        };
        let mut placed = layout.series.iter().chain(&layout.panels).chain([&layout.x]);
        if !setting.varies() || !placed.any(|other| other.name == setting.name) {
            let error = InputError::new(format!(
                "there is nothing to compare: `{}` does not vary on its own",
                setting.name
            ));
            return Err(error.fix("give a baseline such as algorithm=native or ranks=16"));
        }
        let mut baselines: BTreeMap<Place, Vec<usize>> = BTreeMap::new();
        for row in (0..self.table.len()).filter(|&row| setting.of_row[row] == level) {
            baselines.entry(layout.place_of(row)).or_default().push(row);
        }
        let y = self.y_axis(format!("Speed-up over {}", setting.phrase(level)), Unit::Ratio);
        let mut chart = self.lines(y, |x, place, rows| {
            let base = baselines.get(&layout.moved(place, setting, level)).map_or(&[][..], Vec::as_slice);
            let ratio = |(own, other): (usize, usize)| {
                Some(measure.values[base[other]]? / measure.values[rows[own]]?)
            };
            let paired = pairs(&self.table.runs(rows), &self.table.runs(base));
            let ratios = paired.into_iter().filter_map(ratio).filter(|ratio| ratio.is_finite());
            self.median_point(x, ratios.collect(), rows)
        })?;
        if setting.name == layout.x.name {
            chart.anchor_slopes((setting.levels[level].place, 1.0));
        }
        Ok(chart)
    }

    fn hangs(&self) -> Result<Lines, InputError> {
        let all = [
            ("hang", Failure::Hang, "hang"),
            ("abort", Failure::Abort, "abort"),
            ("wrong_data", Failure::WrongData, "give wrong data"),
        ];
        let occurs = |failure| self.table.failures.contains(&Some(failure));
        let mut counted: Vec<_> = match &self.choice.options.y {
            Some(name) => all.iter().filter(|kind| kind.0 == name).collect(),
            None => all.iter().filter(|kind| occurs(kind.1)).collect(),
        };
        if let Some(name) = self.choice.options.y.as_ref().filter(|_| counted.is_empty()) {
            return Err(InputError::unknown("failure", name, all.map(|kind| kind.0)).at("y"));
        }
        counted.extend(all.first().filter(|_| counted.is_empty()));
        let words: Vec<&str> = counted.iter().map(|kind| kind.2).collect();
        let y = Axis::linear(format!("Runs that {}", words.join(" or ")), Unit::Share);
        self.lines(y, |x, _, rows| {
            let decided = rows
                .iter()
                .map(|&row| self.table.failures[row])
                .filter(|end| !matches!(end, Some(Failure::NoResult | Failure::CannotRun)));
            let failed = decided.clone().filter(|&end| counted.iter().any(|kind| Some(kind.1) == end));
            match decided.count() {
                0 => self.median_point(x, Vec::new(), rows),
                trials => point_at(x, share(failed.count(), trials)),
            }
        })
    }

    /// A rival that failed in any repeat cannot win. It goes by means, as the table of a sweep does.
    fn best(&self) -> Result<BestMap, InputError> {
        let Arrangement { x, y, series, panels, .. } = &self.layout;
        let Some(y) = y.filter(|_| series.iter().any(|setting| setting.varies())) else {
            let error = InputError::new(
                "a map of the best needs several algorithms to compare, and two settings for its axes",
            );
            return Err(error.fix("sweep several algorithms over ranks and size"));
        };
        self.table.measure(TIME)?;
        let cells: Vec<_> = self.cells.iter().collect();
        let names = self.series_among(self.cells.keys());
        let (mut maps, mut stand_ins) = (BTreeMap::<&Levels, Vec<Cell>>::new(), BTreeSet::new());
        for rivals in cells.chunk_by(|(a, _), (b, _)| (&a.panel, a.x, a.y) == (&b.panel, b.x, b.y)) {
            // A rival that has not had its turn may yet win.
            if self.table.missing() > 0 && rivals.len() < names.len() {
                continue;
            }
            let runs: Vec<_> = rivals.iter().map(|(_, rows)| self.table.runs(rows)).collect();
            let (best, place) = (fastest(&runs), rivals[0].0);
            let winner = best.map(|(best, _)| {
                let name = describe(series, &rivals[best].0.series);
                let as_other = stand_in(&runs[best]).map(|ran| format!("{name} as {ran}"));
                stand_ins.extend(as_other.clone());
                as_other.unwrap_or(name)
            });
            maps.entry(&place.panel).or_default().push(Cell {
                x: x.levels[place.x].place,
                y: y.levels[place.y].place,
                winner,
                lead: best.map_or(Lead::Alone, |(_, lead)| lead),
                some_failed: rivals.iter().flat_map(|(_, rows)| *rows).any(|&row| self.table.has_failed(row)),
            });
        }
        if maps.is_empty() {
            return Err(InputError::new("no point has runs of all algorithms yet").fix("let the sweep go on"));
        }
        let rival =
            series.iter().map(|setting| in_a_sentence(&setting.label())).collect::<Vec<_>>().join(" and ");
        let measure =
            self.repeats().map(|repeats| format!(" in the mean of {repeats} repeats")).unwrap_or_default();
        Ok(BestMap {
            title: self.title(format!("The fastest {rival}")),
            note: self
                .note(Some(format!("The fastest{measure}, and where there is room its lead over the next."))),
            x: self.x_axis()?,
            y: self.chosen_y(y.axis(false))?,
            rivals: names.into_iter().chain(stand_ins).collect(),
            panels: maps.into_iter().map(|(panel, cells)| (describe(panels, panel), cells)).collect(),
        })
    }

    fn memory(&mut self) -> Result<Stack, InputError> {
        let Arrangement { x, panels, .. } = &self.layout;
        let causes = MemoryCause::ALL.iter().map(|&cause| self.table.memory(cause));
        let causes = causes.collect::<Result<Vec<_>, _>>()?;
        let mut stacks: BTreeMap<&Levels, Vec<_>> = BTreeMap::new();
        for (place, rows) in &self.cells {
            let amounts: Option<Vec<f64>> =
                causes.iter().map(|cause| Some(median(&cause.of(rows))?.value)).collect();
            stacks
                .entry(&place.panel)
                .or_default()
                .extend(amounts.map(|amounts| (x.levels[place.x].place, amounts)));
        }
        match self.cells.len() - stacks.values().map(Vec::len).sum::<usize>() {
            0 => {}
            all if all == self.cells.len() => {
                return Err(
                    InputError::new("no run has completed").fix("draw the failures with --kind hangs")
                );
            }
            1 => self.caveats.push("1 point has no completed run, and no bar.".to_owned()),
            points => self.caveats.push(format!("{points} points have no completed run, and no bars.")),
        }
        let y = Axis::linear("Memory per rank", Unit::Bytes);
        Ok(Stack {
            title: self.title(self.against_x(&y)),
            note: self.note(Some("Each cause at its own peak, on the rank where that is highest.".into())),
            x: self.x_axis()?,
            y: self.chosen_y(y)?,
            shape: StackShape::Bars,
            layers: MemoryCause::ALL.iter().map(|cause| cause.name().to_owned()).collect(),
            panels: stacks.into_iter().map(|(panel, columns)| (describe(panels, panel), columns)).collect(),
        })
    }
}

/// `axis` with the user's label and limits.
fn as_chosen(axis: Axis, label: &Option<String>, limits: &Option<String>) -> Result<Axis, InputError> {
    let axis = Axis { label: label.clone().unwrap_or(axis.label), ..axis };
    limits.iter().try_fold(axis, |axis, limits| limited(axis, limits))
}

fn point_at(x: f64, Interval { value, low, high, .. }: Interval) -> Point {
    if low < high { Point::new(x, value).within(low, high) } else { Point::new(x, value) }
}

impl Choice {
    /// The figure, and sentences on what it leaves out.
    pub fn draw(&self, results: &Results) -> Result<(Figure, Vec<String>), InputError> {
        self.check()?;
        let mut remarks = Vec::new();
        let table = Table::chosen(results, &self.options, &mut remarks)?;
        let mut drawing = Drawing::new(&table, self, remarks)?;
        Ok((drawing.draw()?, [drawing.caveats, drawing.remarks].concat()))
    }
}
