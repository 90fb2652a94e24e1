//! Evaluates the conditions on a call by which a library chooses an algorithm.

use collsim_spec::Collective;
use serde::Deserialize;

use crate::collectives::Problem;

/// A number that describes a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub(super) enum Quantity {
    /// Always zero.
    #[default]
    Nothing,
    Ranks,
    /// Rounded up.
    RanksPerNode,
    /// The bytes of a block or vector; of uneven blocks their mean.
    Size,
    /// [`Self::Size`] shared out among the ranks, rounded up.
    SizePerRank,
    /// The bytes of all ranks together.
    Total,
    /// The elements of a block or vector; of a collective with counts their sum.
    Count,
    /// The elements of all ranks together.
    TotalCount,
    ElementTimesRanks,
}

impl Quantity {
    pub(super) fn of(self, call: &Problem) -> u64 {
        let ranks = u64::from(call.ranks());
        match self {
            Self::Nothing => 0,
            Self::Ranks => ranks,
            Self::RanksPerNode => ranks.div_ceil(call.nodes.max(1).into()),
            Self::Size => call.size().0,
            Self::SizePerRank => call.size().0.div_ceil(ranks.max(1)),
            Self::Total => call.layout.total().0,
            Self::Count if call.collective.takes_counts() => call.layout.total().0 / call.element.0,
            Self::Count => call.count(),
            Self::TotalCount => call.layout.total().0 / call.element.0,
            Self::ElementTimesRanks => call.element.0.saturating_mul(ranks),
        }
    }

    /// Whether it tells a small message from a large one.
    pub(super) fn follows_size(self) -> bool {
        matches!(self, Self::Size | Self::Total)
    }

    /// Its value for `call`, if it does.
    pub(super) fn size_of(self, call: &Problem) -> Option<u64> {
        self.follows_size().then(|| self.of(call))
    }
}

/// Something that is true of a call or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(super) enum Fact {
    PowerOfTwo,
    EvenRanks,
    EvenBlocks,
    InPlace,
    /// The root is not the first rank.
    LaterRoot,
    Commutative,
    /// The operation is one of MPI's own. Those all commute, and a commutative one is taken to be one.
    BuiltIn,
    /// There are fewer elements than the largest power of two up to the number of ranks.
    FewElements,
    MoreElementsThanRanks,
    Intercommunicator,
    Threaded,
    /// The call is a step of another collective.
    Step,
    /// Several ranks, all on one node.
    OneNode,
    /// Several nodes, of which some hold several ranks.
    SharedNodes,
    /// All nodes hold as many ranks.
    EvenNodes,
    /// MPICH's kinds of communicator: one that it has split by node, its part on one node, the first ranks
    /// of its nodes, and one with a rank on each node.
    Parent,
    Node,
    Leaders,
    Flat,
    /// A parent whose nodes hold consecutive ranks, which is assumed of every parent.
    NodeConsecutive,
}

impl Fact {
    fn holds(self, call: &Problem) -> bool {
        let ranks = call.ranks();
        let shares_nodes = call.nodes < ranks;
        // On one node, these reach the tree only as the step within the node.
        let node_step = call.nodes == 1
            && matches!(
                call.collective,
                Collective::Allreduce
                    | Collective::Barrier
                    | Collective::Bcast
                    | Collective::Reduce
                    | Collective::Scan
            );
        match self {
            Self::PowerOfTwo => ranks.is_power_of_two(),
            Self::EvenRanks => ranks.is_multiple_of(2),
            Self::EvenBlocks => call.layout.is_even(),
            Self::InPlace => call.in_place,
            Self::LaterRoot => call.root > 0,
            Self::Commutative | Self::BuiltIn => call.commutative,
            Self::FewElements => Quantity::Count.of(call) < 1 << ranks.max(1).ilog2(),
            Self::MoreElementsThanRanks => Quantity::Count.of(call) > ranks.into(),
            Self::Intercommunicator | Self::Threaded => false,
            Self::Step => call.is_step,
            Self::Leaders => call.among_leaders,
            Self::SharedNodes => shares_nodes && call.nodes > 1,
            Self::EvenNodes => call.nodes_are_even(),
            Self::OneNode => shares_nodes && call.nodes == 1,
            Self::Parent | Self::NodeConsecutive => shares_nodes && !node_step,
            Self::Node => shares_nodes && node_step,
            Self::Flat => !shares_nodes && !call.among_leaders,
        }
    }
}

/// One test in a rule.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(super) enum Condition {
    Below(Quantity, u64),
    AtMost(Quantity, u64),
    Above(Quantity, u64),
    Is(Fact),
    Not(Fact),
    /// The number of ranks is below slope times quantity plus intercept.
    RanksBelowLine(Quantity, f64, f64),
    RanksAboveLine(Quantity, f64, f64),
}

impl Condition {
    pub(super) fn holds(self, call: &Problem) -> bool {
        let line =
            |quantity: Quantity, slope: f64, intercept: f64| slope * quantity.of(call) as f64 + intercept;
        match self {
            Self::Below(quantity, limit) => quantity.of(call) < limit,
            Self::AtMost(quantity, limit) => quantity.of(call) <= limit,
            Self::Above(quantity, limit) => quantity.of(call) > limit,
            Self::Is(fact) => fact.holds(call),
            Self::Not(fact) => !fact.holds(call),
            Self::RanksBelowLine(x, slope, intercept) => f64::from(call.ranks()) < line(x, slope, intercept),
            Self::RanksAboveLine(x, slope, intercept) => f64::from(call.ranks()) > line(x, slope, intercept),
        }
    }

    pub(super) fn all_hold(conditions: &[Self], call: &Problem) -> bool {
        conditions.iter().all(|condition| condition.holds(call))
    }
}
