//! Defines the restrictions that a library attaches to an algorithm, such as a power of two of ranks.

use collsim_spec::Parameters;

use crate::{About, Algorithm, Call, Cost, Plan, Steps};

/// A restriction, and the test for it.
#[derive(Clone, Copy, Debug)]
pub struct Restriction {
    pub(crate) text: &'static str,
    pub(crate) test: fn(&Plan) -> Option<&'static str>,
}

impl Restriction {
    pub(crate) const TWO_RANKS: Self = Self {
        text: "at most two ranks",
        test: |plan| (plan.ranks() > 2).then_some("there are more than two ranks"),
    };
    /// The number of ranks is a power of two.
    pub const POWER_OF_TWO: Self = Self {
        text: "P is a power of two",
        test: |plan| (!plan.ranks().is_power_of_two()).then_some("the rank count is not a power of two"),
    };
    /// The number of ranks is even.
    pub const EVEN_RANKS: Self = Self {
        text: "P is even",
        test: |plan| (!plan.ranks().is_multiple_of(2)).then_some("the rank count is odd"),
    };
    /// All blocks have one size.
    pub const EQUAL_BLOCKS: Self = Self {
        text: "blocks of one size",
        test: |plan| (!plan.layout.is_even()).then_some("the blocks differ in size"),
    };
    /// The call does not pass `MPI_IN_PLACE`.
    pub const NOT_IN_PLACE: Self =
        Self { text: "not in place", test: |plan| plan.in_place.then_some("the call is in place") };
    pub(crate) const IN_PLACE: Self =
        Self { text: "in place", test: |plan| (!plan.in_place).then_some("the call is not in place") };
    /// The operation commutes.
    pub const COMMUTATIVE: Self = Self {
        text: "a commutative operation",
        test: |plan| (!plan.commutative).then_some("the operation is not commutative"),
    };
    /// The vector has an element for each rank.
    pub const ELEMENT_PER_RANK: Self = Self {
        text: "at least P elements",
        test: |plan| (plan.count() < plan.ranks().into()).then_some("there are fewer elements than ranks"),
    };
    pub(crate) const COMMUTATIVE_ELEMENT_PER_NEWRANK: Self = Self {
        text: "a commutative operation; at least F elements",
        test: |plan| {
            let short = plan.count() < 1 << plan.ranks().ilog2();
            let reason = short.then_some("there are fewer elements than the largest power of two of ranks");
            Self::COMMUTATIVE.against(plan).or(reason)
        },
    };
    pub(crate) const SHARED_NODE: Self = Self {
        text: "several ranks on a node",
        test: |plan| (plan.nodes == plan.ranks()).then_some("no node holds several ranks"),
    };
    pub(crate) const SHARED_NODES: Self = Self {
        text: "several nodes, and several ranks on one",
        test: |plan| {
            Self::SHARED_NODE.against(plan).or((plan.nodes == 1).then_some("all ranks are on one node"))
        },
    };
    pub(crate) const COMMUTATIVE_SHARED_NODES: Self = Self {
        text: "a commutative operation; several nodes, and several ranks on one",
        test: |plan| Self::COMMUTATIVE.against(plan).or(Self::SHARED_NODES.against(plan)),
    };
    /// On a single node, only a root other than the leader has anything to hand over.
    pub(crate) const HANDOVER: Self = Self {
        text: "several ranks on a node; on a single node, a root other than 0",
        test: |plan| if plan.root > 0 { Self::SHARED_NODE } else { Self::SHARED_NODES }.against(plan),
    };
    pub(crate) const COMMUTATIVE_HANDOVER: Self = Self {
        text: "a commutative operation; several ranks on a node; on a single node, a root other than 0",
        test: |plan| Self::COMMUTATIVE.against(plan).or(Self::HANDOVER.against(plan)),
    };

    /// Why `plan` does not meet it, if it does not.
    pub fn against(self, plan: &Plan) -> Option<&'static str> {
        (self.test)(plan)
    }
}

/// An algorithm that runs only where `restriction` is met.
pub(super) struct Restricted<A> {
    pub algorithm: A,
    pub restriction: Restriction,
}

impl<A: Algorithm> Algorithm for Restricted<A> {
    fn about(&self) -> About {
        self.algorithm.about().restrictions(self.restriction.text)
    }

    fn defaults(&self) -> Parameters {
        self.algorithm.defaults()
    }

    fn unmet_restriction(&self, plan: &Plan) -> Option<&'static str> {
        self.restriction.against(plan).or_else(|| self.algorithm.unmet_restriction(plan))
    }

    fn messages(&self, plan: &Plan) -> u64 {
        self.algorithm.messages(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        self.algorithm.cost(plan)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        self.algorithm.run(call)
    }
}
