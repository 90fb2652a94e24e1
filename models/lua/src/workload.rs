//! Makes a Lua script into a workload that every rank runs.

use std::{cell::OnceCell, collections::BTreeMap, path::Path, rc::Rc, sync::Arc};

use collsim_mpi::{Comm, Demand, Finding, Job, Launch, Outcome, Planner, Workload, front_end::Pollers};
use collsim_sim_core::{Bytes, InputError, RangeSet, Task};

use super::{
    Script,
    calls::Role,
    session::{Interpreter, Session},
    value::{Datum, Entries},
};

const MOST_RANKS: u32 = 1 << 19;

/// A rank program in Lua.
///
/// ```
/// use collsim_lua::LuaProgram;
/// use collsim_mpi::{Job, Verdict, simulate};
///
/// let text = "mpi.send(1 - rank, params.size) mpi.recv(1 - rank, params.size)";
/// let program = LuaProgram::from_text("swap.lua", text, [("size".into(), "1MiB".into())].into())?;
/// assert_eq!(simulate(&Job::new(2), &program)?.verdict, Verdict::Hang);
/// # Ok::<(), collsim_sim_core::InputError>(())
/// ```
#[derive(Clone, Debug)]
pub struct LuaProgram {
    script: Arc<Script>,
    parameters: BTreeMap<String, Datum>,
}

impl LuaProgram {
    /// The program in a file. It finds `parameters` in its table `params`: as numbers or booleans where they
    /// look like one, and `size` in bytes.
    pub fn from_file(
        path: impl AsRef<Path>,
        parameters: BTreeMap<String, String>,
    ) -> Result<Self, InputError> {
        Self::new(Script::from_file(path.as_ref())?, parameters)
    }

    /// The same for a text, which errors call `name`.
    pub fn from_text(
        name: &str,
        text: &str,
        parameters: BTreeMap<String, String>,
    ) -> Result<Self, InputError> {
        Self::new(Script::new(name, text)?, parameters)
    }

    fn new(script: Script, parameters: BTreeMap<String, String>) -> Result<Self, InputError> {
        let typed = |(name, text): (String, String)| Ok((name.clone(), parameter(&name, text)?));
        let parameters = parameters.into_iter().map(typed).collect::<Result<_, InputError>>()?;
        Ok(Self { script: Arc::new(script), parameters })
    }
}

fn parameter(name: &str, text: String) -> Result<Datum, InputError> {
    if name == "size" {
        let size = text.parse::<Bytes>().map_err(|error| error.at("size"))?;
        return Ok(Datum::Integer(i64::try_from(size.0).unwrap_or(i64::MAX)));
    }
    let word = text.trim();
    let number = || word.parse().ok().filter(|number: &f64| number.is_finite()).map(Datum::Number);
    let typed =
        word.parse().ok().map(Datum::Integer).or_else(number).or_else(|| word.parse().ok().map(Datum::Bool));
    Ok(typed.unwrap_or(Datum::Text(text)))
}

impl Workload for LuaProgram {
    fn demand(&self, job: &Job, _nodes: u32, _planner: &Planner) -> Result<Demand, InputError> {
        if job.ranks > MOST_RANKS {
            let error =
                InputError::new(format!("a Lua program can run on at most {MOST_RANKS} ranks")).at("ranks");
            return Err(error.fix("use fewer ranks, or run a collective by its name"));
        }
        Ok(Demand::default())
    }

    fn may_run_twice(&self) -> bool {
        true
    }

    fn may_rely_on_buffering(&self) -> bool {
        true
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        Box::new(Run { program: self, interpreter: OnceCell::new() })
    }
}

/// The ranks of a run share one interpreter.
struct Run<'a> {
    program: &'a LuaProgram,
    interpreter: OnceCell<Rc<Interpreter>>,
}

impl Run<'_> {
    fn interpreter(&self, world: &Comm) -> &Rc<Interpreter> {
        let LuaProgram { script, parameters } = self.program;
        self.interpreter.get_or_init(|| {
            world.set_source(script.source());
            Interpreter::new(
                script.clone(),
                Role::Program,
                world.size(),
                world.seed(),
                world.script_budget(),
                Entries::record(parameters.clone()),
            )
        })
    }
}

impl Launch for Run<'_> {
    fn start(&self, world: Comm) -> Task {
        let mut session = Session::new(self.interpreter(&world).clone(), world);
        Box::pin(async move { session.run("program", Datum::Nil).await })
    }

    fn conclude(&self, world: &Comm, outcome: &mut Outcome) -> Result<(), InputError> {
        let text = &self.program.script.text;
        let never_calls_run = text.contains("function run(") && text.matches("run(").count() == 1;
        let does_nothing = outcome.time.is_some() && outcome.end.as_ps() == 0;
        if does_nothing && never_calls_run {
            let error = InputError::new("it defines `run` and does nothing, so it looks like an algorithm")
                .at(&self.program.script.name);
            return Err(error.fix("name a collective as the workload, and give this file to --algorithm"));
        }
        if text.trim().is_empty() {
            let text = format!("{} is empty, so the ranks do nothing", self.program.script.name);
            outcome.warnings.push(Finding::new("empty_program", RangeSet::default(), text));
        }
        let interpreter = self.interpreter(world);
        outcome.warnings.extend(interpreter.warnings.borrow_mut().take());
        for name in self.program.parameters.keys().filter(|name| !interpreter.sandbox.has_read(name)) {
            let text = format!(
                "the parameter `{name}` had no effect: no rank of {} read it",
                self.program.script.name
            );
            let fix = format!("check its spelling, or read it as params.{name}");
            outcome.warnings.push(Finding::new("unused_parameter", RangeSet::default(), text).fix(fix));
        }
        let place = |line| self.program.script.place(line);
        Pollers::of(world).conclude(world, outcome, place, "; mpi.raise_budget follows it for longer");
        Ok(())
    }
}
