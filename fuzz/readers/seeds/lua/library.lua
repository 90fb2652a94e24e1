local t = { 3, 1, 2, name = "x" }
table.sort(t, function(a, b) return a > b end)
table.insert(t, 2, table.remove(t))
print(table.concat(table.move(t, 1, 3, 2), ","), table.unpack(t, 1, 2), select("#", next(t)))
math.randomseed(7)
print(math.random(1, 9), ("%5.2f %q %s"):format(1.5, "a", t), ("ab"):rep(3, "-"):upper(), utf8.char(181))
print(string.unpack("i4z", string.pack("i4z", 7, "z")), load("return ...")(1), tonumber("1e3"))
local steps = coroutine.wrap(function(...) pcall(mpi.barrier) coroutine.yield(...) end)
print(steps(1), xpcall(error, tostring, setmetatable({}, { __tostring = function() return "e" end })))
for key, value in pairs(t) do print(key, value) end
