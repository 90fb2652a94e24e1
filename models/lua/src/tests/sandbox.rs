//! Tests that scripts keep within their budget, reach nothing outside, and repeat exactly.

use collsim_mpi::{Job, Verdict};

use super::{passes, printed, run, run_on};
use crate::script;

#[test]
fn endless_loops_and_memory_hogs_exceed_the_budget() {
    for hog in [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "xpcall(function() while true do end end, function() while true do end end)",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "local t = {} while true do mpi.bytes(1) for i = 1, 9999 do t[#t + 1] = {} end end",
        "while true do mpi.compute(0) for _ = 1, 10000 do end end",
        "local s = '' while true do s = s .. 'x' end",
        "local s = 'x' pcall(function() while true do s = s .. s end end)",
        "pcall(string.rep, '', 1e18)",
        "pcall(string.find, ('a'):rep(60), ('a*'):rep(30) .. 'b')",
        "table.move({}, 1, 1e15, 2)",
        "local t = {} while true do table.insert(t, 1, 0) end",
    ] {
        let outcome = run(3, &format!("\n{hog}"));
        assert_eq!(outcome.verdict, Verdict::BudgetExceeded, "{hog}");
        assert!(outcome.causes[0].text.starts_with("test.lua:2: rank "), "{hog}: {:?}", outcome.causes);
    }
}

#[test]
fn a_script_can_raise_its_budget() {
    let work = "for _ = 1, 6e6 do end";
    assert_eq!(run(1, work).verdict, Verdict::BudgetExceeded);
    passes(1, &format!("mpi.raise_budget(2) {work}"));
}

#[test]
fn ranks_share_no_variable_and_reach_nothing_outside() {
    passes(
        2,
        "assert(not (io or os or require or dofile or loadfile or package or debug or string.dump))
        assert(not load('\\27Lua') and load('return rank')() == rank and _G.size == 2)
        mine, math.mine, mpi.mine, params.mine = rank, rank, rank, rank
        function string.owner() return mine end
        mpi.barrier()
        assert(mine == rank and math.mine == rank and mpi.mine == rank and params.mine == rank)
        assert(('x'):owner() == rank)",
    );
}

#[test]
fn nothing_depends_on_addresses() {
    let text = "local t, keys = { 1, z = 1, [true] = 1, a = 1, [-2.5] = 1, m = 1 }, {}
        for key in pairs(t) do keys[#keys + 1] = tostring(key) end
        for key in next, t do keys[#keys + 1] = tostring(key) t[key] = nil end
        print(table.concat(keys, ' '), next(t))
        print(t, ('%s'):format(print), pcall(string.format, '%p', t) or pcall(pairs, { [{}] = 1, [{}] = 1 }) or 'no')";
    assert_eq!(
        printed(&passes(1, text)),
        ["-2.5 1 a m z true -2.5 1 a m z true\tnil", "table: #2\tfunction: #1\tno"]
    );
}

#[test]
fn random_numbers_depend_on_seed_and_rank_alone() {
    let draws = |seed, before: &str| {
        let outcome = run_on(&Job { seed, ..Job::new(2) }, &format!("{before} print(math.random(1e9))"));
        [0, 1].map(|rank| outcome.printed[rank].text.clone())
    };
    let [first, second] = draws(1, "");
    assert!(first != second && first != draws(2, "")[0]);
    assert_eq!(draws(1, "if rank == 0 then math.random() end")[1], second);
    assert_eq!(draws(1, "math.randomseed(5)")[0], draws(2, "math.randomseed(5)")[1]);
}

#[test]
fn calls_work_inside_coroutines_and_callbacks() {
    passes(
        2,
        "local steps = coroutine.wrap(function(first)
          for i = first, 3 do assert(pcall(mpi.barrier)) coroutine.yield(i) end
          return 'end'
        end)
        assert(steps(2) == 2 and steps() == 3 and steps() == 'end')
        assert(not pcall(coroutine.yield))
        table.sort({ 2, 1 }, function(a, b) mpi.barrier() return a < b end)",
    );
}

/// Leaves in `results` what the functions that the sandbox replaces make of many inputs.
const LIBRARY_TRIALS: &str = r#"
    local texts = { "", "a", "hello world", "  key = (a(b)c) 12.5 ", "abab]-^%", "THE (quick) fox" }
    local patterns = { "", "a", "^a", "b$", ".-", "%a+", "(%w+)%s*=%s*(%b())", "()o()", "(a)(b)%1", "[%]%-]", "[^%s]*",
      "%f[%a]%a+", "[a-e]?l-o", "^(%s*)(.-)%s*$", "%d+%.?%d*", "[]]", "%U", "(", "%", "[a", "a)", "%2", "c)" }
    local function all(s, p) local t = {} for a in s:gmatch(p) do t[#t + 1] = a end return table.concat(t, ",") end
    local function note(ok, ...)
      local words = ok and table.pack(...) or { n = 0 }
      for i = 1, words.n do words[i] = tostring(words[i]) end
      results[#results + 1] = table.concat(words, "|")
    end
    results = {}
    for _, s in ipairs(texts) do for _, p in ipairs(patterns) do
      note(pcall(string.find, s, p)) note(pcall(string.find, s, p, -4, true)) note(pcall(string.match, s, p, 2))
      note(pcall(all, s, p)) note(pcall(string.gsub, s, p, "<%0%1%%>")) note(pcall(string.gsub, s, p, { a = 1 }, 2))
    end end
    for n = 0, 20 do
      local t = {}
      for i = 1, n do table.insert(t, (i + 1) // 2, i * 37 % 11) end
      table.sort(t) table.remove(t) note(true, table.unpack(t))
    end
"#;

#[test]
fn the_replaced_functions_agree_with_those_of_lua() {
    let expected: Vec<String> =
        script::bare_lua().load(format!("{LIBRARY_TRIALS} return results")).eval().unwrap();
    let outcome = passes(1, &format!("{LIBRARY_TRIALS} for _, line in ipairs(results) do print(line) end"));
    assert_eq!(outcome.printed.len(), expected.len());
    for (index, (got, expected)) in printed(&outcome).into_iter().zip(&expected).enumerate() {
        assert_eq!(got, expected, "trial {index}");
    }
}
