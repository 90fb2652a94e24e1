//! The functions in Rust that the Lua side of the sandbox is built on. Scripts cannot reach them.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use collsim_mpi::Rank;
use collsim_sim_core::{InputError, Lookup, random::Stream};
use mlua::{HookTriggers, IntoLuaMulti, Lua, LuaString, MultiValue, Table, Value, VmState};

use super::{
    Budget, Excess,
    patterns::{Capture, Matcher, Mode, Trouble},
};

const STEPS_PER_HOOK: u32 = 250;

pub(super) struct Host {
    pub budget: Budget,
    pub running: Cell<Rank>,
    unseeded: Stream,
    /// For each rank that has drawn: its stream, its entity there, and the number of its draws.
    draws: RefCell<Lookup<Rank, (Stream, u64, u64)>>,
}

/// The innermost line of a script on the stack, or 0. The sandbox's own functions have no lines.
fn line(lua: &Lua, innermost: usize) -> u32 {
    let frames = (innermost..).map_while(|level| lua.inspect_stack(level, |frame| frame.current_line()));
    frames.take(32).flatten().next().map_or(0, |line| line as u32)
}

impl Host {
    pub(super) fn new(ranks: u32, seed: u64, budget: u64) -> Rc<Self> {
        let (running, draws) = Default::default();
        Rc::new(Self {
            budget: Budget::new(ranks, budget),
            running,
            unseeded: Stream::new(seed, "math.random"),
            draws,
        })
    }

    /// Sets the limits of `lua`, and gives the table of functions.
    pub(super) fn install(self: &Rc<Self>, lua: &Lua) -> mlua::Result<Table> {
        lua.set_memory_limit(2 * self.budget.memory().0 as usize)?;
        let host = self.clone();
        lua.set_global_hook(HookTriggers::new().every_nth_instruction(STEPS_PER_HOOK), move |lua, _| {
            host.check_memory(lua)?;
            host.charge(lua, STEPS_PER_HOOK.into()).map(|()| VmState::Continue)
        })?;
        let table = lua.create_table()?;
        macro_rules! offer {
            ($name:literal, $function:expr) => {{
                let host = self.clone();
                table.set(
                    $name,
                    lua.create_function(move |lua, arguments| $function(&*host, lua, arguments))?,
                )?
            }};
        }
        offer!("charge", |host: &Self, lua, steps: f64| host.charge(lua, steps as u64));
        offer!("is_fatal", Self::is_fatal);
        offer!("search", Self::search);
        offer!("rank", |host: &Self, _, ()| Ok(host.running.get().0));
        offer!("random", |host: &Self, _, bound: i64| Ok(host.random(bound as u64) as i64));
        offer!("reseed", Self::reseed);
        offer!("collected", Self::collected);
        table.set("line", lua.create_function(|lua, ()| Ok(line(lua, 2)))?)?;
        table.set("metafield", lua.create_function(metafield)?)?;
        table.set("unknown", lua.create_function(unknown)?)?;
        table.set("yield", lua.globals().get::<Table>("coroutine")?.get::<Value>("yield")?)?;
        Ok(table)
    }

    fn charge(&self, lua: &Lua, steps: u64) -> mlua::Result<()> {
        if let Some(excess) = self.budget.spend(steps) {
            self.budget.stop(excess, line(lua, 0));
        }
        self.budget.exceeded().map_or(Ok(()), |_| Err(mlua::Error::runtime("the budget is used up")))
    }

    /// Stops well before the allocator refuses, where the collector would run again and again for little gain.
    fn check_memory(&self, lua: &Lua) -> mlua::Result<()> {
        let most = self.budget.memory().0 as usize;
        if lua.used_memory() > most + most / 2 {
            lua.gc_collect()?;
            if lua.used_memory() > most {
                self.budget.stop(Excess::Memory, line(lua, 0));
            }
        }
        Ok(())
    }

    fn collected(&self, lua: &Lua, (): ()) -> mlua::Result<()> {
        self.budget.note_collection(lua.used_memory());
        Ok(())
    }

    fn is_fatal(&self, lua: &Lua, problem: Value) -> mlua::Result<bool> {
        if problem.as_string().is_some_and(|text| text == "not enough memory") {
            self.budget.stop(Excess::Memory, line(lua, 0));
        }
        Ok(self.budget.exceeded().is_some())
    }

    /// A number below `bound`, or 64 bits if that is 0.
    fn random(&self, bound: u64) -> u64 {
        let (rank, mut draws) = (self.running.get(), self.draws.borrow_mut());
        let (stream, entity, count) = draws.entry(rank).or_insert((self.unseeded, rank.0.into(), 0));
        *count += 1;
        if bound == 0 { stream.bits(*entity, *count) } else { stream.below(bound, *entity, *count) }
    }

    fn reseed(&self, _: &Lua, seed: i64) -> mlua::Result<()> {
        self.draws
            .borrow_mut()
            .insert(self.running.get(), (Stream::new(seed as u64, "math.randomseed"), 0, 0));
        Ok(())
    }

    /// The first and last position of a match and its captures; nil without one; false and why for a bad pattern.
    fn search(
        &self,
        lua: &Lua,
        (text, pattern, from, mode): (LuaString, LuaString, usize, usize),
    ) -> mlua::Result<MultiValue> {
        let (text, allowed) = (text.as_bytes(), self.budget.steps_left());
        let mut matcher = Matcher::new(&text, allowed);
        let found = matcher.find(&pattern.as_bytes(), from, [Mode::Anywhere, Mode::Here, Mode::Plain][mode]);
        let out_of_steps = matches!(found, Err(Trouble::OutOfSteps));
        self.charge(lua, if out_of_steps { allowed + 1 } else { allowed - matcher.steps_left })?;
        let mut results = match found {
            Ok(Some(range)) => (range.start + 1, range.end).into_lua_multi(lua)?,
            Err(Trouble::Malformed(why)) => return (false, why).into_lua_multi(lua),
            _ => return Value::Nil.into_lua_multi(lua),
        };
        for capture in matcher.captures {
            results.push_back(match capture {
                Capture::Text(range) => Value::String(
                    lua.create_string(&text[range])
                        .inspect_err(|_| self.budget.stop(Excess::Memory, line(lua, 0)))?,
                ),
                Capture::Position(at) | Capture::Open(at) => Value::Integer(at as i64 + 1),
            });
        }
        Ok(results)
    }
}

/// A field of a metatable, even of a protected one.
fn metafield(_: &Lua, (value, name): (Value, LuaString)) -> mlua::Result<Value> {
    value.as_table().and_then(Table::metatable).map_or(Ok(Value::Nil), |metatable| metatable.raw_get(name))
}

fn unknown(_: &Lua, (kind, name, known): (String, Value, Table)) -> mlua::Result<String> {
    let mut names =
        known.pairs::<String, Value>().map(|entry| Ok(entry?.0)).collect::<mlua::Result<Vec<_>>>()?;
    names.sort();
    let name = name.as_string().map_or_else(|| name.type_name().to_owned(), LuaString::to_string_lossy);
    Ok(InputError::unknown(&kind, &name, names).to_string())
}
