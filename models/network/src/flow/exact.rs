//! The oracle: textbook progressive filling over all flows, anew whenever one starts or ends.

/// A flow for the oracle, in bytes and seconds.
#[derive(Clone, Debug)]
pub(super) struct Demand {
    pub links: Vec<usize>,
    pub limit: f64,
    pub bytes: f64,
    pub start: f64,
    /// The flow that must end before this one starts.
    pub after: Option<usize>,
}

/// The max-min fair rate of each flow.
pub(super) fn rates(capacities: &[f64], flows: &[&Demand]) -> Vec<f64> {
    let mut rates = vec![None; flows.len()];
    while rates.contains(&None) {
        let (mut spare, mut rising) = (capacities.to_vec(), vec![0.0; capacities.len()]);
        for (flow, rate) in flows.iter().zip(&rates) {
            for &link in &flow.links {
                match rate {
                    Some(rate) => spare[link] -= rate,
                    None => rising[link] += 1.0,
                }
            }
        }
        let most = |flow: &Demand| {
            flow.links.iter().map(|&link| spare[link].max(0.0) / rising[link]).fold(flow.limit, f64::min)
        };
        let open = || (0..flows.len()).filter(|&flow| rates[flow].is_none());
        let level = open().map(|flow| most(flows[flow])).fold(f64::INFINITY, f64::min);
        let stopped: Vec<_> = open().filter(|&flow| most(flows[flow]) <= level).collect();
        stopped.into_iter().for_each(|flow| rates[flow] = Some(level));
    }
    rates.into_iter().flatten().collect()
}

/// When each flow ends.
pub(super) fn ends(capacities: &[f64], flows: &[Demand]) -> Vec<f64> {
    let mut left: Vec<f64> = flows.iter().map(|flow| flow.bytes).collect();
    let mut ends = vec![None; flows.len()];
    let mut now = 0.0;
    while ends.contains(&None) {
        let may_run = |&flow: &usize| {
            let Demand { start, after, .. } = flows[flow];
            ends[flow].is_none() && start <= now && after.is_none_or(|before| ends[before].is_some())
        };
        let running: Vec<usize> = (0..flows.len()).filter(may_run).collect();
        let rates = rates(capacities, &running.iter().map(|&flow| &flows[flow]).collect::<Vec<_>>());
        let due: Vec<f64> = running.iter().zip(&rates).map(|(&flow, rate)| now + left[flow] / rate).collect();
        let starts = flows.iter().map(|flow| flow.start).filter(|&start| start > now);
        let next = due.iter().copied().chain(starts).fold(f64::INFINITY, f64::min);
        for ((&flow, rate), due) in running.iter().zip(rates).zip(due) {
            left[flow] = (left[flow] - rate * (next - now)).max(0.0);
            ends[flow] = (due <= next).then_some(next);
        }
        now = next;
    }
    ends.into_iter().flatten().collect()
}
