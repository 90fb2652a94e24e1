-- The string library. Patterns run on a matcher that counts its steps, since backtracking can take for ever.
local host, show = ...

local native = { byte = string.byte, find = string.find, format = string.format, rep = string.rep }
local charge, concat, sub, type = host.charge, table.concat, string.sub, type
local ANYWHERE, HERE, PLAIN = 0, 1, 2

local function text(value, position, name)
  if type(value) == "string" then return value end
  if type(value) == "number" then return show(value) end
  error(native.format("bad argument #%d to '%s' (string expected, got %s)", position, name, type(value)), 0)
end

local function start_of(s, init, name)
  init = math.tointeger(init or 1) or error("bad argument #3 to '" .. name .. "' (integer expected)", 0)
  if init > 0 then return init end
  return init == 0 and 1 or math.max(#s + init + 1, 1)
end

local function checked(first, ...)
  if first == false then error((...), 0) end
  return first, ...
end

-- The first and last position of a match, and its captures.
local function search(s, pattern, from, mode) return checked(host.search(s, pattern, from - 1, mode)) end

local function unanchored(pattern)
  if native.byte(pattern) == 94 then return sub(pattern, 2), HERE end
  return pattern, ANYWHERE
end

local function captures(s, first, last, ...)
  if not first then return nil end
  if ... == nil then return sub(s, first, last) end
  return ...
end

-- The next match that does not end where the one before it ended, as a list.
local function next_match(s, pattern, from, previous_end, mode)
  local found = { search(s, pattern, from, mode) }
  if found[1] and found[2] == previous_end then found = { search(s, pattern, from + 1, mode) } end
  if found[1] and not found[3] then found[3] = sub(s, found[1], found[2]) end
  return found[1] and found
end

function string.find(s, pattern, init, plain)
  s, pattern = text(s, 1, "find"), text(pattern, 2, "find")
  local mode = PLAIN
  if not plain and native.find(pattern, "[%^$*+?.([%%-]") then pattern, mode = unanchored(pattern) end
  return search(s, pattern, start_of(s, init, "find"), mode)
end

function string.match(s, pattern, init)
  s = text(s, 1, "match")
  local body, mode = unanchored(text(pattern, 2, "match"))
  return captures(s, search(s, body, start_of(s, init, "match"), mode))
end

function string.gmatch(s, pattern, init)
  s, pattern = text(s, 1, "gmatch"), text(pattern, 2, "gmatch")
  local from, previous_end = start_of(s, init, "gmatch"), nil
  return function()
    local found = next_match(s, pattern, from, previous_end, ANYWHERE)
    if not found then return nil end
    from, previous_end = found[2] + 1, found[2]
    return table.unpack(found, 3)
  end
end

local function expand(template, whole, found)
  local parts, from = {}, 1
  charge(#template)
  while true do
    local at = native.find(template, "%", from, true)
    parts[#parts + 1] = sub(template, from, at and at - 1)
    if not at then return concat(parts) end
    local escape = sub(template, at + 1, at + 1)
    local index = tonumber(escape)
    parts[#parts + 1] = escape == "%" and "%" or index == 0 and whole or index and found[index + 2]
      or error("invalid use of '%" .. escape .. "' in replacement string", 0)
    from = at + 2
  end
end

local function replacement(with, whole, found)
  if type(with) == "string" then return expand(with, whole, found) end
  local value
  if type(with) == "table" then value = with[found[3]] else value = with(table.unpack(found, 3)) end
  if value and type(value) ~= "string" and type(value) ~= "number" then
    error("invalid replacement value (a " .. type(value) .. ")", 0)
  end
  return value or whole
end

function string.gsub(s, pattern, with, most)
  s = text(s, 1, "gsub")
  if type(with) ~= "table" and type(with) ~= "function" then with = text(with, 3, "gsub") end
  local body, mode = unanchored(text(pattern, 2, "gsub"))
  local parts, from, previous_end, count = {}, 1, nil, 0
  while count < (most or math.huge) and (mode == ANYWHERE or count == 0) do
    local found = next_match(s, body, from, previous_end, mode)
    if not found then break end
    parts[#parts + 1] = sub(s, from, found[1] - 1)
    parts[#parts + 1] = replacement(with, sub(s, found[1], found[2]), found)
    from, previous_end, count = found[2] + 1, found[2], count + 1
  end
  return concat(parts) .. sub(s, from), count
end

function string.rep(s, count, separator)
  charge(math.max(tonumber(count) or 0, 0))
  return native.rep(s, count, separator)
end

function string.byte(s, first, last)
  if last and type(s) == "string" then charge(#s // 16) end
  return native.byte(s, first, last)
end

function string.format(template, ...)
  template = text(template, 1, "format")
  charge(#template)
  local at = 0
  while at do
    local _, conversion
    _, at, conversion = native.find(template, "%%[-+ #%d.]*(.)", at + 1)
    if conversion == "p" then error("'%p' is not available, since addresses differ from run to run", 0) end
  end
  local values = table.pack(...)
  for i = 1, values.n do
    local kind = type(values[i])
    if kind == "table" or kind == "function" or kind == "thread" then values[i] = show(values[i]) end
  end
  return native.format(template, table.unpack(values, 1, values.n))
end

string.dump = nil

for _, name in ipairs { "codepoint", "len", "offset" } do
  local scan = utf8[name]
  utf8[name] = function(s, ...)
    charge(#text(s, 1, name) // 16)
    return scan(s, ...)
  end
end

return string, utf8
