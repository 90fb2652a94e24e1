-- Lua's standard library, made deterministic and bounded. Gives the globals that all ranks start from.
local host, text_library = ...

local native = {
  close = coroutine.close, concat = table.concat, create = coroutine.create, insert = table.insert,
  load = load, move = table.move, next = next, pcall = pcall, remove = table.remove,
  resume = coroutine.resume, running = coroutine.running, setmetatable = setmetatable, sort = table.sort,
  tostring = tostring, unpack = table.unpack, xpcall = xpcall, yield = coroutine.yield,
}
local charge, is_fatal = host.charge, host.is_fatal
local error, rawget, select, type = error, rawget, select, type

local function weak() return native.setmetatable({}, { __mode = "k" }) end

local function expect(kind, value, position, name)
  if type(value) == kind then return end
  error(("bad argument #%d to '%s' (%s expected, got %s)"):format(position, name, kind, type(value)), 0)
end

local base = { _VERSION = _VERSION, math = math, table = table, coroutine = coroutine }
for name in ("assert error getmetatable ipairs rawequal rawget rawlen rawset select tonumber type"):gmatch("%S+") do
  base[name] = _G[name]
end

-- Objects are numbered as they are first shown, in place of their addresses.

local numbers, numbered = weak(), 0
local is_object = { table = true, ["function"] = true, thread = true, userdata = true }

local function number_of(object)
  if not numbers[object] then
    numbered = numbered + 1
    numbers[object] = numbered
  end
  return numbers[object]
end

function base.tostring(value)
  if not is_object[type(value)] or host.metafield(value, "__tostring") then return native.tostring(value) end
  return type(value) .. ": #" .. number_of(value)
end

-- Tables are traversed in the order of their keys: numbers, strings, booleans, objects.

local function sorted_keys(t)
  local keys, strings, objects, unnumbered = {}, {}, {}, 0
  for key in native.next, t do
    local kind = type(key)
    if kind == "number" then
      keys[#keys + 1] = key
    elseif kind == "string" then
      strings[#strings + 1] = key
    elseif kind ~= "boolean" then
      objects[#objects + 1] = key
      if not numbers[key] then unnumbered = unnumbered + 1 end
    end
  end
  if unnumbered > 1 then
    error("keys that are tables or functions have no order that repeats; keep them in a list instead", 0)
  end
  charge(10 * (#keys + #strings))
  native.sort(keys)
  native.sort(strings)
  native.move(strings, 1, #strings, #keys + 1, keys)
  if rawget(t, false) ~= nil then keys[#keys + 1] = false end
  if rawget(t, true) ~= nil then keys[#keys + 1] = true end
  local order, by_number = {}, {}
  for i, object in ipairs(objects) do
    order[i] = number_of(object)
    by_number[order[i]] = object
  end
  native.sort(order)
  for _, number in ipairs(order) do keys[#keys + 1] = by_number[number] end
  return keys
end

-- The first entry after place `at` that has not been removed, and its place.
local function advance(t, keys, at)
  for i = at + 1, #keys do
    local value = rawget(t, keys[i])
    if value ~= nil then return i, keys[i], value end
  end
  return #keys
end

function base.pairs(t)
  local custom = host.metafield(t, "__pairs")
  if custom then return custom(t) end
  expect("table", t, 1, "pairs")
  local keys, at = sorted_keys(t), 0
  return function()
    local key, value
    at, key, value = advance(t, keys, at)
    return key, value
  end, t, nil
end

local traversals = weak()

function base.next(t, after)
  expect("table", t, 1, "next")
  if after == nil or not traversals[t] then traversals[t] = sorted_keys(t) end
  local keys, at = traversals[t], 0
  if after ~= nil then
    at = keys.at or 1
    if keys[at] ~= after then
      at = 1
      while keys[at] ~= after and at <= #keys do at = at + 1 end
      if at > #keys then error("invalid key to 'next'", 0) end
    end
  end
  local key, value
  keys.at, key, value = advance(t, keys, at)
  if key == nil then return nil end
  return key, value
end

-- Nothing may depend on when the collector runs.

function base.setmetatable(t, metatable)
  if type(metatable) == "table" then
    if rawget(metatable, "__gc") ~= nil then error("__gc is not available; use __close", 0) end
    rawset(metatable, "__mode", nil)
  end
  return native.setmetatable(t, metatable)
end

function base.collectgarbage() return 0 end

-- Copying a long string takes one instruction. Such work shows in how much the collector has to go through.
local sentinel = {}
function sentinel.__gc()
  host.collected()
  native.setmetatable({}, sentinel)
end
native.setmetatable({}, sentinel)

-- The end of a budget cannot be caught.

local function unless_fatal(ok, ...)
  if not ok and is_fatal((...)) then error((...), 0) end
  return ok, ...
end

function base.pcall(...) return unless_fatal(native.pcall(...)) end

function base.xpcall(body, handler, ...)
  expect("function", handler, 2, "xpcall")
  local function guarded(problem)
    if is_fatal(problem) then return problem end
    return handler(problem)
  end
  return unless_fatal(native.xpcall(body, guarded, ...))
end

-- A rank is itself a coroutine, which yields its calls of MPI. Those of its own coroutines are handed on.

local own_coroutines = weak()

local function relay(thread, ok, call, ...)
  if not ok then return unless_fatal(false, call) end
  if not call then return true, ... end
  return relay(thread, native.resume(thread, native.yield(call, ...)))
end

function coroutine.create(body)
  expect("function", body, 1, "create")
  local thread = native.create(function(...) return false, body(...) end)
  own_coroutines[thread] = true
  return thread
end

function coroutine.resume(thread, ...) return relay(thread, native.resume(thread, ...)) end

function coroutine.isyieldable() return own_coroutines[native.running()] or false end

function coroutine.running() return native.running(), not coroutine.isyieldable() end

function coroutine.yield(...)
  if not coroutine.isyieldable() then error("attempt to yield from outside a coroutine", 0) end
  return native.yield(false, ...)
end

function coroutine.close(thread)
  charge(1)
  return unless_fatal(native.close(thread))
end

local function unwrap(ok, ...)
  if not ok then error((...), 0) end
  return ...
end

function coroutine.wrap(body)
  local thread = coroutine.create(body)
  return function(...) return unwrap(coroutine.resume(thread, ...)) end
end

-- Functions that loop in C pay for it first.

local function charge_range(first, last)
  first, last = tonumber(first), tonumber(last)
  if first and last and last + 0.0 - first > 32 then charge(last + 0.0 - first) end
end

function table.insert(t, ...)
  if select("#", ...) == 2 and type(t) == "table" then charge_range(..., #t) end
  return native.insert(t, ...)
end

function table.remove(t, position)
  if position and type(t) == "table" then charge_range(position, #t) end
  return native.remove(t, position)
end

function table.move(from, first, last, ...)
  charge_range(first, last)
  return native.move(from, first, last, ...)
end

function table.concat(t, separator, first, last)
  if type(t) == "table" then charge_range(first or 1, last or #t) end
  return native.concat(t, separator, first, last)
end

function table.unpack(t, first, last)
  if type(t) == "table" then charge_range(first or 1, last or #t) end
  return native.unpack(t, first, last)
end

-- A merge sort: Lua's own picks pivots by the wall clock.
function table.sort(t, before)
  expect("table", t, 1, "sort")
  before = before or function(a, b) return a < b end
  local count, from, to, width = #t, t, {}, 1
  while width < count do
    for first = 1, count, 2 * width do
      local middle, stop = math.min(first + width, count + 1), math.min(first + 2 * width, count + 1)
      local left, right = first, middle
      for i = first, stop - 1 do
        if right < stop and (left == middle or before(from[right], from[left])) then
          to[i], right = from[right], right + 1
        else
          to[i], left = from[left], left + 1
        end
      end
    end
    from, to, width = to, from, 2 * width
  end
  if from ~= t then native.move(from, 1, count, 1, t) end
end

-- Each rank draws from a sequence of its own.

local function whole(value, position, name)
  return math.tointeger(value) or error(("bad argument #%d to '%s' (integer expected)"):format(position, name), 0)
end

function math.random(low, high)
  if low == nil then return (host.random(0) >> 11) * 0x1p-53 end
  if high == nil and low == 0 then return host.random(0) end
  if high == nil then low, high = 1, low end
  low, high = whole(low, 1, "random"), whole(high, 2, "random")
  if low > high then error("bad argument to 'random' (interval is empty)", 0) end
  return low + host.random(high - low + 1)
end

function math.randomseed(seed)
  if seed ~= nil then host.reseed(whole(seed // 1, 1, "randomseed")) end
end

base.string, base.utf8 = text_library(host, base.tostring)

-- `load` for a rank with these globals. It takes source text only.
local function loader(globals)
  return function(source, name, _, environment)
    expect("string", source, 1, "load")
    charge(4 * #source)
    local chunk, problem = native.load(source, name, "t", environment or globals)
    if not chunk then return nil, select(2, unless_fatal(false, problem)) end
    return chunk
  end
end

return base, loader, number_of
