//! Makes a Lua script into an algorithm for a collective.

use std::{rc::Rc, sync::Arc};

use collsim_mpi::{
    About, Algorithm, AlgorithmSpec, Call, Collective, Layout, Limits, Plan, Problem, Rank, Steps,
    front_end::Restriction,
};
use collsim_sim_core::{Bytes, InputError};

use super::{
    Script,
    arguments::{Argument, Refusal},
    calls::Role,
    sandbox::Turn,
    session::{Interpreter, Session},
    value::{Datum, Entries, Values},
};
use crate::{
    handles::{Spans, describe},
    parameters,
};

/// What each call on each rank adds to the budget, for each rank of its communicator.
const STEPS_PER_PEER: u64 = 2000;

const OWN_RESTRICTION: &str = "its `cannot_run` says so";

/// A name in `requires`, and what it stands for.
const REQUIREMENTS: [(&str, Restriction); 6] = [
    ("power_of_two", Restriction::POWER_OF_TWO),
    ("even_ranks", Restriction::EVEN_RANKS),
    ("equal_blocks", Restriction::EQUAL_BLOCKS),
    ("commutative", Restriction::COMMUTATIVE),
    ("not_in_place", Restriction::NOT_IN_PLACE),
    ("element_per_rank", Restriction::ELEMENT_PER_RANK),
];

/// An algorithm in Lua, for whichever collective it is [registered](collsim_mpi::Registry::add) for.
///
/// ```
/// use std::sync::Arc;
///
/// use collsim_lua::LuaAlgorithm;
/// use collsim_mpi::{Benchmark, Collective, Job, Verdict, simulate};
/// use collsim_sim_core::Bytes;
///
/// let text = "function run(call)
///   if rank > 0 then mpi.recv(rank - 1, call.recv) end
///   if rank + 1 < size then mpi.send(rank + 1, call.recv) end
/// end";
/// let mut job = Job::new(5);
/// Arc::make_mut(&mut job.registry).add(Collective::Bcast, "mine", LuaAlgorithm::from_text("mine.lua", text)?);
/// job.force(Collective::Bcast, "mine".parse()?);
/// assert_eq!(simulate(&job, &Benchmark::even(Collective::Bcast, 5, Bytes(8)))?.verdict, Verdict::Completed);
/// # Ok::<(), collsim_sim_core::InputError>(())
/// ```
#[derive(Clone, Debug)]
pub struct LuaAlgorithm {
    script: Arc<Script>,
    /// The values that the user has given.
    parameters: Entries,
    collectives: Vec<Collective>,
    requirements: Vec<Restriction>,
    counts_messages: bool,
    has_own_restriction: bool,
    /// What the script may use outside a run, to make its declarations and count its messages.
    budget: u64,
}

impl LuaAlgorithm {
    /// The algorithm in the file that a user names, with values for its parameters: `swing.lua(radix: 4)`.
    pub fn from_spec(spec: &AlgorithmSpec) -> Result<Self, InputError> {
        let script = Script::from_file(spec.script().unwrap_or(spec.name.as_ref()))?;
        Self::new(script, &spec.script_arguments(), Limits::default().script_budget)
    }

    /// The algorithm in a text, which errors call `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self, InputError> {
        Self::from_text_within(name, text, Limits::default())
    }

    /// As [`Self::from_text`], with `limits` on what the script does outside a run. A run has those of its job.
    pub fn from_text_within(name: &str, text: &str, limits: Limits) -> Result<Self, InputError> {
        Self::new(Script::new(name, text)?, &[], limits.script_budget)
    }

    /// The collectives that it says it is for. If there are none, it can be tried on any.
    pub fn collectives(&self) -> &[Collective] {
        &self.collectives
    }

    fn new(script: Script, arguments: &[(&str, &str)], budget: u64) -> Result<Self, InputError> {
        let mut algorithm = Self {
            script: Arc::new(script),
            parameters: Entries::default(),
            collectives: Vec::new(),
            requirements: Vec::new(),
            counts_messages: false,
            has_own_restriction: false,
            budget,
        };
        let defaults = algorithm.read_declarations()?;
        if !arguments.is_empty() {
            algorithm.parameters =
                parameters::read(&defaults, arguments).map_err(|error| error.at(&algorithm.script.name))?;
            // What it declares may depend on them.
            algorithm.read_declarations()?;
        }
        let collective = algorithm.collectives.first().copied().unwrap_or(Collective::Allreduce);
        if algorithm.own_restriction(&Problem::new(collective, Layout::even(2, Bytes(8))))?.is_none() {
            algorithm.declared_messages(2, 8)?;
        }
        Ok(algorithm)
    }

    /// Gives the defaults of its parameters.
    fn read_declarations(&mut self) -> Result<Entries, InputError> {
        let mut declared = self.ask("declarations", 2, Vec::new())?.into_iter();
        let mut next = |name| Argument { name, value: declared.next().unwrap_or_default() };
        let is_function = |declared: &Argument| declared.value == Datum::Other("function");
        if !is_function(&next("run")) {
            let error = InputError::new("the file defines no algorithm").at(&self.script.name);
            return Err(error.fix("put what each rank does into `function run(call) ... end`"));
        }
        let placed = |refusal| {
            let (Refusal::Script(text) | Refusal::Mpi(_, text)) = refusal;
            InputError::new(text).at(&self.script.name)
        };
        let is_defined = |declared: Argument| {
            let function =
                declared.optional(|given| if is_function(&given) { Ok(()) } else { given.not("a function") });
            function.map(|function| function.is_some()).map_err(placed)
        };
        self.counts_messages = is_defined(next("messages"))?;
        self.has_own_restriction = is_defined(next("cannot_run"))?;
        self.collectives = names(next("collectives"), Argument::parse).map_err(placed)?;
        self.requirements = names(next("requires"), requirement).map_err(placed)?;
        Ok(match next("parameters").value {
            Datum::Table(defaults) => *defaults,
            _ => Entries::default(),
        })
    }

    fn declared_messages(&self, ranks: u32, bytes: u64) -> Result<u64, InputError> {
        if !self.counts_messages {
            return Ok(0);
        }
        match self.ask("messages", ranks, vec![ranks.into(), Datum::Integer(bytes as i64)])?[..] {
            [Datum::Integer(count @ 0..)] => Ok(count as u64),
            [Datum::Number(count @ 0.0..)] => Ok(count.ceil() as u64),
            _ => {
                let error = InputError::new("`messages` does not return a count").at(&self.script.name);
                Err(error.fix("write it like `function messages(ranks, bytes) return ranks - 1 end`"))
            }
        }
    }

    /// The reason that the script's `cannot_run` gives.
    fn own_restriction(&self, call: &Problem) -> Result<Option<String>, InputError> {
        if !self.has_own_restriction {
            return Ok(None);
        }
        match self.ask("cannot_run", call.ranks(), vec![describe(call).into()])?.pop().unwrap_or_default() {
            Datum::Nil | Datum::Bool(false) => Ok(None),
            Datum::Bool(true) => Ok(Some(OWN_RESTRICTION.to_owned())),
            Datum::Text(reason) => Ok(Some(reason.replace(char::is_control, " "))),
            other => Err(InputError::new(format!("`cannot_run` returns {other}"))
                .at(&self.script.name)
                .fix("return the reason as a string, or nothing if the algorithm can run the call")),
        }
    }

    /// The first of its `collectives` and `requires` that a call does not meet.
    fn named_restriction(&self, plan: &Plan) -> Option<&'static str> {
        if !self.collectives.is_empty() && !self.collectives.contains(&plan.collective) {
            return Some("the script's list `collectives` does not name it");
        }
        self.requirements.iter().find_map(|need| need.against(plan))
    }

    /// Runs an entry of `ranks.lua` outside any simulation.
    fn ask(&self, entry: &str, ranks: u32, arguments: Values) -> Result<Values, InputError> {
        let Self { script, budget, parameters, .. } = self;
        let interpreter =
            Interpreter::new(script.clone(), Role::Algorithm, 1, 0, *budget, parameters.clone());
        let values = [entry.into(), 0u32.into(), ranks.into()].into_iter().chain(arguments).collect();
        match interpreter.sandbox.spawn(Rank(0)).resume(values) {
            Turn::Ended(results) => Ok(results),
            Turn::Failed { line, message } => {
                let (line, message) = script.locate(line, &message);
                Err(InputError::new(message).at(script.place(line)))
            }
            Turn::Call { line, .. } => {
                Err(InputError::new("an algorithm can use `mpi` and `print` only while it runs")
                    .at(script.place(line))
                    .fix("move the call into `function run(call) ... end`"))
            }
            Turn::OverBudget => Err(InputError::new("the file does not come to an end")
                .at(&script.name)
                .fix("check its loops")),
        }
    }

    fn session(&self, call: &Call) -> Session {
        let comm = &call.comm;
        let (interpreter, shows_lines) = Rc::unwrap_or_clone(call.state_of_run(|| {
            let (script, parameters) = (self.script.clone(), self.parameters.clone());
            let is_first_script = comm.set_source(script.source());
            (
                Interpreter::new(
                    script,
                    Role::Algorithm,
                    comm.world_size(),
                    comm.seed(),
                    comm.script_budget(),
                    parameters,
                ),
                is_first_script,
            )
        }));
        interpreter.sandbox.budget().grant(STEPS_PER_PEER * u64::from(comm.size()));
        Session { shows_lines, ..Session::new(interpreter, comm.clone()) }
    }
}

/// A declaration that is one name, a list of them, or left out.
fn names<T>(declared: Argument, read: fn(Argument) -> Result<T, Refusal>) -> Result<Vec<T>, Refusal> {
    match declared.value {
        Datum::Nil => Ok(Vec::new()),
        Datum::Text(_) => Ok(vec![read(declared)?]),
        _ => declared.list("each name")?.map(|(_, name)| read(name)).collect(),
    }
}

fn requirement(name: Argument) -> Result<Restriction, Refusal> {
    let name = name.text()?;
    let unknown = || InputError::unknown("requirement", &name, REQUIREMENTS.map(|known| known.0)).into();
    REQUIREMENTS.into_iter().find(|known| known.0 == name).map(|known| known.1).ok_or_else(unknown)
}

impl Algorithm for LuaAlgorithm {
    fn about(&self) -> About {
        About::new("A script in Lua")
    }

    fn unmet_restriction(&self, plan: &Plan) -> Option<&'static str> {
        self.named_restriction(plan).or_else(|| self.own_restriction(plan).ok()?.map(|_| OWN_RESTRICTION))
    }

    fn describe_restriction(&self, plan: &Plan) -> Option<String> {
        self.named_restriction(plan).map(str::to_owned).or_else(|| self.own_restriction(plan).ok()?)
    }

    fn messages(&self, plan: &Plan) -> u64 {
        self.declared_messages(plan.ranks(), plan.size().0).unwrap_or(0)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (spans, table) = Spans::of(call);
        let mut session = Session { spans: Some(Box::new(spans)), ..self.session(call) };
        Box::pin(async move {
            session.run("algorithm", table).await;
            session.set_line(0);
        })
    }
}
