-- An allreduce that shares its vector among `radix` ranks in each step: a reduce-scatter, and then an allgather.
--   collsim explain allreduce --ranks 64 --size 256KiB --algorithm 'examples/radix_allreduce.lua(radix: [2, 8])'

collectives = { "allreduce" }
requires = { "commutative" }

local radix = parameter("radix", 4)
assert(radix >= 2, "the radix must be 2 or more")

function cannot_run(call)
  local rest = size
  while rest % radix == 0 do rest = rest // radix end
  if rest > 1 then return "the rank count is not a power of " .. radix end
end

-- One of the `radix` parts of a span, in whole elements.
local function part(call, span, index)
  local count = span.bytes // call.element
  local first, last = count * index // radix, count * (index + 1) // radix
  return span:slice(first * call.element, (last - first) * call.element)
end

-- Exchanges with each rank that differs from this one only in the digit of `distance`.
local function exchange(distance, outgoing, incoming)
  local own, requests = rank // distance % radix, {}
  for turn = 1, radix - 1 do
    local from, to = (own - turn) % radix, (own + turn) % radix
    requests[#requests + 1] = mpi.irecv(rank + (from - own) * distance, incoming(from))
    requests[#requests + 1] = mpi.isend(rank + (to - own) * distance, outgoing(to))
  end
  mpi.waitall(requests)
end

local function allreduce(call, span, distance)
  if distance == size then return end
  local function part_of(digit) return part(call, span, digit) end
  local mine, inboxes = part_of(rank // distance % radix), {}
  -- One buffer for all peers: several large ones would be paged in anew in every call.
  local scratch = mpi.scratch((radix - 1) * mine.bytes)

  mpi.phase("reduce_scatter")
  exchange(distance, part_of, function()
    inboxes[#inboxes + 1] = scratch:slice(#inboxes * mine.bytes, mine.bytes)
    return inboxes[#inboxes]
  end)
  for _, inbox in ipairs(inboxes) do mpi.reduce_local(inbox, mine) end

  allreduce(call, mine, distance * radix)

  mpi.phase("allgather")
  exchange(distance, function() return mine end, part_of)
end

function run(call)
  mpi.phase("reduce_scatter")
  mpi.copy(call.send, call.recv)
  allreduce(call, call.recv, 1)
end
