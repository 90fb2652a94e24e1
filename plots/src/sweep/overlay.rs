//! Places measured points in the figure of a sweep.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use collsim_input::Row;
use collsim_sim_core::InputError;

use super::{
    arrangement::{Arrangement, Place, describe},
    measurements::Measurements,
    setting::Setting,
    table::{Measure, Table},
};

pub(super) struct MeasuredPoint {
    pub(super) panel: String,
    pub(super) series: String,
    /// Its message size, if that is known.
    pub(super) size: Option<f64>,
    pub(super) x: f64,
    pub(super) value: f64,
}

/// The values that a row gives, by the names of their settings.
type Given<'a> = BTreeMap<&'a str, String>;

/// The points of the file at `path` that belong in the figure. Others are counted in `caveats`.
pub(super) fn read(
    path: &Path,
    layout: &Arrangement,
    measure: &Measure,
    cells: &BTreeMap<Place, Vec<usize>>,
    caveats: &mut Vec<String>,
    remarks: &mut Vec<String>,
) -> Result<Vec<MeasuredPoint>, InputError> {
    let file = Measurements::read(path, layout.x)?;
    let mut needed = layout.panels.iter().chain([&layout.x]).filter(|setting| setting.varies());
    // Under strong scaling a benchmark gives a rank's share.
    let has_column = |name| layout.table.setting(name).is_ok_and(|setting| file.column_of(setting).is_some());
    let total =
        layout.table.setting("total_size").ok().filter(|_| !has_column("total_size") && has_column("size"));
    let is_total = |setting: &Setting| total.is_some_and(|total| total.name == setting.name);
    if let Some(setting) = needed.find(|setting| file.column_of(setting).is_none() && !is_total(setting)) {
        return Err(file.missing(setting));
    }
    let values = file.value_column(measure, caveats)?;
    let columns: Vec<_> = layout
        .table
        .settings
        .iter()
        .filter_map(|setting| Some((setting, file.column_of(setting)?)))
        .collect();
    let panels: BTreeSet<_> = cells.keys().map(|place| &place.panel).collect();
    remarks.extend_from_slice(&file.remarks);
    let mut point = |row: &Row| {
        let Some(value) = file.value(row, values, measure.unit)? else {
            remarks
                .push(file.place(row, InputError::new("the row has no value, and is left out")).to_string());
            return Ok(None);
        };
        let mut given = Given::new();
        for (setting, column) in &columns {
            given.extend(file.setting(row, column, setting)?.map(|text| (setting.name.as_str(), text)));
        }
        if let Some(total) = total {
            let Some(run) = run_with_share(&given, layout.table) else { return Ok(None) };
            given.insert(&total.name, total.levels[total.of_row[run]].text.clone());
        }
        place(&given, value, layout, &panels)
    };
    let points =
        file.rows.iter().filter_map(|row| point(row).map_err(|error| file.place(row, error)).transpose());
    let (points, all) = (points.collect::<Result<Vec<_>, _>>()?, file.rows.len());
    if points.len() < all {
        let rest = all - points.len();
        caveats.push(format!(
            "{rest} of {all} measured points are empty or have other settings, and are not shown."
        ));
    }
    Ok(points)
}

/// A row may leave out a setting that does not vary.
fn level_of(given: &Given, setting: &Setting) -> Option<usize> {
    let text = given.get(setting.name.as_str());
    text.map_or((!setting.varies()).then_some(0), |text| setting.level_named(text))
}

/// A run that has the given size on the given ranks.
fn run_with_share(given: &Given, table: &Table) -> Option<usize> {
    let level =
        |name| table.setting(name).ok().and_then(|setting| Some((setting, level_of(given, setting)?)));
    let wanted = [level("ranks")?, level("size")?];
    (0..table.len()).find(|&run| wanted.iter().all(|(setting, level)| setting.of_row[run] == *level))
}

/// `None` if the row has settings that none of the `panels` has.
fn place(
    given: &Given,
    value: f64,
    layout: &Arrangement,
    panels: &BTreeSet<&Vec<usize>>,
) -> Result<Option<MeasuredPoint>, InputError> {
    let text = |setting: &Setting| given.get(setting.name.as_str()).map(String::as_str);
    let level = |setting: &Setting| level_of(given, setting);
    let levels =
        |settings: &[&Setting]| settings.iter().map(|setting| level(setting)).collect::<Option<Vec<_>>>();
    let number = |setting: &Setting| {
        text(setting)
            .and_then(|text| setting.read(text))
            .or_else(|| Some(setting.levels[level(setting)?].place))
    };
    let mut constants = layout.table.settings.iter().filter(|s| !s.varies() && s.name != layout.x.name);
    let belongs = constants.all(|setting| level(setting).is_some());
    let Some(panel) = levels(&layout.panels).filter(|panel| belongs && panels.contains(panel)) else {
        return Ok(None);
    };
    let Some(x) = number(layout.x) else {
        return Err(InputError::new(format!(
            "`{}` is no value of {}",
            text(layout.x).unwrap_or_default(),
            layout.x.name
        )));
    };
    let own_name = || layout.series.iter().filter_map(|setting| text(setting)).collect::<Vec<_>>().join(", ");
    Ok(Some(MeasuredPoint {
        panel: describe(&layout.panels, &panel),
        series: levels(&layout.series).map_or_else(own_name, |levels| describe(&layout.series, &levels)),
        size: layout.table.setting("size").ok().and_then(number),
        x,
        value,
    }))
}
