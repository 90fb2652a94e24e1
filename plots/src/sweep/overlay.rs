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
    table::Measure,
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
    if let Some(setting) = needed.find(|setting| file.column_of(setting).is_none()) {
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

/// `None` if the row has settings that none of the `panels` has.
fn place(
    given: &Given,
    value: f64,
    layout: &Arrangement,
    panels: &BTreeSet<&Vec<usize>>,
) -> Result<Option<MeasuredPoint>, InputError> {
    let text = |setting: &Setting| given.get(setting.name.as_str()).map(String::as_str);
    let level = |setting: &Setting| {
        text(setting).map_or((!setting.varies()).then_some(0), |text| setting.level_named(text))
    };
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
