//! Figures of simulated against measured times.

use collsim_experiments::{
    calibrate::Calibration,
    validate::{Comparison, Validation},
};

use crate::{Axis, Figure, Size, Unit, charts};

/// The ping-pongs that a fabric was fitted to, over the size.
pub fn ping_pong(calibration: &Calibration) -> Figure {
    let mut chart = times_by_size(format!("Ping-pong on {}, one way", calibration.fabric.name));
    for curve in &calibration.curves {
        for point in &curve.points {
            let size = point.size_bytes as f64;
            chart.add("", curve.name, charts::Point::new(size, point.simulated_ns / 1e9));
            chart.add_measured("", curve.name, size, point.measured_ns / 1e9);
        }
    }
    chart.draw(Size::TwoColumn)
}

/// Each point's simulated time against its measured one. `fabric` goes into the title.
pub fn scatter(validation: &Validation, fabric: &str) -> Figure {
    let mut chart = charts::Agreement::new(format!("Collectives on {fabric}"));
    for Comparison { case, agreement, .. } in &validation.points {
        chart.add(case.collective.name(), agreement.measured_ns / 1e9, agreement.simulated_ns / 1e9);
    }
    chart.draw(Size::TwoColumn)
}

/// Both times over the size, with a panel for each collective and algorithm.
pub fn curves(validation: &Validation, fabric: &str) -> Figure {
    let mut chart = times_by_size(format!("Collectives on {fabric}"));
    for Comparison { case, agreement, .. } in &validation.points {
        let panel = format!("{}, {}", case.collective, case.algorithm);
        let series =
            format!("{} ranks, {} a node", Unit::Count.write(case.ranks.into()), case.ranks_per_node);
        let size = agreement.size_bytes as f64;
        chart.add(&panel, &series, charts::Point::new(size, agreement.simulated_ns / 1e9));
        chart.add_measured(&panel, &series, size, agreement.measured_ns / 1e9);
    }
    chart.draw(Size::TwoColumn)
}

fn times_by_size(title: String) -> charts::Lines {
    charts::Lines::new(title, Axis::log("Message size", Unit::Bytes), Axis::log("Time", Unit::Seconds))
}
