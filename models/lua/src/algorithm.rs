//! Makes a Lua script into an algorithm for a collective.

use std::{path::Path, rc::Rc, sync::Arc};

use collsim_mpi::{About, Algorithm, Call, Collective, Limits, Plan, Rank, Steps, front_end::Restriction};
use collsim_sim_core::InputError;

use super::{
    Script,
    arguments::{Argument, Refusal},
    calls::Role,
    sandbox::Turn,
    session::{Interpreter, Session},
    value::{Datum, Entries, Values},
};
use crate::handles::Spans;

/// What each call on each rank adds to the budget, for each rank of its communicator.
const STEPS_PER_PEER: u64 = 2000;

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
    collectives: Vec<Collective>,
    requirements: Vec<Restriction>,
    counts_messages: bool,
    /// What the script may use outside a run, to make its declarations and count its messages.
    budget: u64,
}

impl LuaAlgorithm {
    /// The algorithm in a file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::new(Script::from_file(path.as_ref())?, Limits::default().script_budget)
    }

    /// The algorithm in a text, which errors call `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self, InputError> {
        Self::from_text_within(name, text, Limits::default())
    }

    /// As [`Self::from_text`], with `limits` on what the script does outside a run. A run has those of its job.
    pub fn from_text_within(name: &str, text: &str, limits: Limits) -> Result<Self, InputError> {
        Self::new(Script::new(name, text)?, limits.script_budget)
    }

    /// The collectives that it says it is for. If there are none, it can be tried on any.
    pub fn collectives(&self) -> &[Collective] {
        &self.collectives
    }

    fn new(script: Script, budget: u64) -> Result<Self, InputError> {
        let script = Arc::new(script);
        let mut declared = ask(&script, budget, "declarations", 2, Vec::new())?.into_iter();
        let mut next = |name| Argument { name, value: declared.next().unwrap_or_default() };
        let (run, messages) = (next("run"), next("messages"));
        let is_function = |declared: &Argument| declared.value == Datum::Other("function");
        if !is_function(&run) {
            let error = InputError::new("the file defines no algorithm").at(&script.name);
            return Err(error.fix("put what each rank does into `function run(call) ... end`"));
        }
        let counts_messages = is_function(&messages);
        let placed = |refusal| {
            let (Refusal::Script(text) | Refusal::Mpi(_, text)) = refusal;
            InputError::new(text).at(&script.name)
        };
        messages
            .optional(|given| if counts_messages { Ok(()) } else { given.not("a function") })
            .map_err(placed)?;
        let collectives = names(next("collectives"), Argument::parse).map_err(placed)?;
        let requirements = names(next("requires"), requirement).map_err(placed)?;
        let algorithm = Self { script, collectives, requirements, counts_messages, budget };
        algorithm.declared_messages(2, 8).map(|_| algorithm)
    }

    fn declared_messages(&self, ranks: u32, bytes: u64) -> Result<u64, InputError> {
        if !self.counts_messages {
            return Ok(0);
        }
        match ask(
            &self.script,
            self.budget,
            "messages",
            ranks,
            vec![ranks.into(), Datum::Integer(bytes as i64)],
        )?[..]
        {
            [Datum::Integer(count @ 0..)] => Ok(count as u64),
            [Datum::Number(count @ 0.0..)] => Ok(count.ceil() as u64),
            _ => {
                let error = InputError::new("`messages` does not return a count").at(&self.script.name);
                Err(error.fix("write it like `function messages(ranks, bytes) return ranks - 1 end`"))
            }
        }
    }

    fn session(&self, call: &Call) -> Session {
        let comm = &call.comm;
        let (interpreter, shows_lines) = Rc::unwrap_or_clone(call.state_of_run(|| {
            let (script, parameters) = (self.script.clone(), Entries::default());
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

/// Runs an entry of `ranks.lua` outside any simulation.
fn ask(
    script: &Arc<Script>,
    budget: u64,
    entry: &str,
    ranks: u32,
    arguments: Values,
) -> Result<Values, InputError> {
    let interpreter = Interpreter::new(script.clone(), Role::Algorithm, 1, 0, budget, Entries::default());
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
        Turn::OverBudget => {
            Err(InputError::new("the file does not come to an end").at(&script.name).fix("check its loops"))
        }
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
        if !self.collectives.is_empty() && !self.collectives.contains(&plan.collective) {
            return Some("the script's list `collectives` does not name it");
        }
        self.requirements.iter().find_map(|need| need.against(plan))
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
