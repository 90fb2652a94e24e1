-- GADGET-4's exchange of counts. The last rank of each node is no worker: it serves the others' requests.
local PER_NODE, STOP = 56, 1
local slot = rank % PER_NODE
local is_server = slot == PER_NODE - 1
local team = mpi.comm_split(is_server and 1 or 0, rank)

if is_server then
  mpi.recv(mpi.ANY_SOURCE, 0, {tag = STOP})
else
  team:alltoall(8)
  if slot == 0 then mpi.send(rank + PER_NODE - 1, 0, {tag = STOP}) end
end
