-- GADGET-4's exchange of counts. The last rank of each node is no worker: it serves the others' requests.
local PER_NODE, STOP = 56, 1
local slot = rank % PER_NODE
local is_server = slot == PER_NODE - 1
local team = mpi.comm_split(is_server and 1 or 0, rank)

-- Bruck's algorithm: in each round, the counts whose remaining way has that bit go that far ahead.
local function forward_counts()
  local me, workers, distance = team.rank, team.size, 1
  while distance < workers do
    local counts = workers // (2 * distance) * distance + math.max(0, workers % (2 * distance) - distance)
    team:sendrecv((me + distance) % workers, 8 * counts, (me - distance) % workers, 8 * counts)
    distance = 2 * distance
  end
end

if is_server then
  mpi.recv(mpi.ANY_SOURCE, 0, {tag = STOP})
else
  if params.exchange == "bruck" then forward_counts() else team:alltoall(8) end
  if slot == 0 then mpi.send(rank + PER_NODE - 1, 0, {tag = STOP}) end
end
